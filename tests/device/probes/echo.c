/* Echoes from interrupt handlers, which is how Arduino's Serial drives the port. */
#include <avr/interrupt.h>

#include "serial.h"

static uint8_t ring[256], head, tail;

ISR(USART_RX_vect)
{
    ring[head++] = UDR0;
    UCSR0B |= _BV(UDRIE0);
}

ISR(USART_UDRE_vect)
{
    UDR0 = ring[tail++];
    if (head == tail)
        UCSR0B &= ~_BV(UDRIE0);
}

int main(void)
{
    open_serial();
    UCSR0B |= _BV(RXCIE0);
    sei();
    for (;;) {}
}
