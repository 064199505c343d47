/* A polled serial port at 115200 baud, for the programs that probe the virtual board. */
#include <avr/io.h>

static inline void open_serial(void)
{
    UCSR0A = _BV(U2X0);
    UCSR0B = _BV(RXEN0) | _BV(TXEN0);
    UBRR0 = 16;
}

static inline uint8_t read_serial(void)
{
    loop_until_bit_is_set(UCSR0A, RXC0);
    return UDR0;
}

static inline void write_serial(uint8_t byte)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
}
