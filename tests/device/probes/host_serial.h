/* Takes the place of verify-serial.h, so that the firmware runs on standard input and output. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define open_serial()
#define write_serial putchar
#define start_stopwatch(clock) (void)(clock)
#define stop_stopwatch() 0

static uint8_t read_serial(void)
{
    int byte = getchar();
    if (byte == EOF)
        exit(0);
    return byte;
}

/* An AVR's EEPROM ignores the high bits of an address. */
static uint8_t eeprom[1024];

void model_storage_read(uint16_t address, void *bytes, uint16_t size)
{
    for (uint8_t *byte = bytes; size--;)
        *byte++ = eeprom[address++ % sizeof eeprom];
}

void model_storage_write(uint16_t address, const void *bytes, uint16_t size)
{
    for (const uint8_t *byte = bytes; size--;)
        eeprom[address++ % sizeof eeprom] = *byte++;
}
