/* Looks away for 10 ms after a first byte, then sends the status and the value of each byte kept. */
#include <util/delay.h>

#include "serial.h"

int main(void)
{
    open_serial();
    read_serial();
    _delay_ms(10);
    while (bit_is_set(UCSR0A, RXC0)) {
        write_serial(bit_is_set(UCSR0A, DOR0) ? '!' : '.');
        write_serial(UDR0);
    }
    write_serial('\n');
    read_serial();
}
