/* The serial port and the stopwatch: all the hardware that the verification firmware uses.
 *
 * Interrupts are off except during sleep, so none can add to the model's time or its stack. */
#ifndef VERIFY_SERIAL_H_INCLUDED
#define VERIFY_SERIAL_H_INCLUDED

#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>
#include <stdint.h>

#ifdef USBCON
/* In verify-usb.cpp */
void open_serial(void);
uint8_t read_serial(void);
void write_serial(uint8_t byte);
#else
#ifndef BAUD
#define BAUD 115200UL
#endif

/* Every interrupt comes here, and has done its job by waking the chip. */
EMPTY_INTERRUPT(BADISR_vect)

static void open_serial(void)
{
    UCSR0A = _BV(U2X0);
    UCSR0B = _BV(RXEN0) | _BV(TXEN0);
    UBRR0 = (F_CPU + 4 * BAUD) / (8 * BAUD) - 1;
    SMCR = _BV(SE); /* idle sleep, in which the USART keeps running */
}

/* Each of RXC0 and UDRE0 sits at the same bit as its interrupt's enable flag. */
static inline __attribute__((always_inline)) void sleep_until(uint8_t flag)
{
    while (!(UCSR0A & flag)) {
        UCSR0B = _BV(RXEN0) | _BV(TXEN0) | flag;
        /* The instruction after sei always runs first, so the wake-up cannot be missed. */
        sei();
        sleep_cpu();
        cli();
        UCSR0B = _BV(RXEN0) | _BV(TXEN0);
    }
}

static uint8_t read_serial(void)
{
    sleep_until(_BV(RXC0));
    return UDR0;
}

static void write_serial(uint8_t byte)
{
    sleep_until(_BV(UDRE0));
    UDR0 = byte;
}
#endif

/* `clock` selects Timer1's prescaler: 1 to 5 for 1, 8, 64, 256 or 1,024 cycles a tick. */
static inline void start_stopwatch(uint8_t clock)
{
    TCNT1 = 0;
    TIFR1 = _BV(TOV1);
    TCCR1B = clock & 7;
}

/* The ticks since the start, or UINT16_MAX if there were too many to count. */
static inline uint16_t stop_stopwatch(void)
{
    uint16_t ticks = TCNT1;
    TCCR1B = 0;
    return TIFR1 & _BV(TOV1) ? UINT16_MAX : ticks;
}

#endif
