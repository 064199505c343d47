/* Stores a byte in EEPROM, then sends it back with the time that took, in units of 64 µs. */
#include <avr/eeprom.h>

#include "serial.h"

int main(void)
{
    open_serial();
    uint8_t byte = read_serial();
    TCCR1B = _BV(CS12) | _BV(CS10);
    eeprom_write_byte((uint8_t *)5, byte);
    eeprom_busy_wait();
    uint8_t ticks = TCNT1;
    write_serial(eeprom_read_byte((uint8_t *)5));
    write_serial(ticks);
    read_serial();
}
