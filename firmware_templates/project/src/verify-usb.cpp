// The serial port of a chip with USB, through the Arduino core. That core also restarts the board
// into its bootloader when the host opens and closes the port at 1200 baud.
//
// Interrupts are on only in these functions, so none can add to the model's time or its stack.
#include <Arduino.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

extern "C" void open_serial()
{
    MCUSR = 0;  // That restart is by the watchdog, which stays on unless a bootloader stops it.
    wdt_disable();
    init();
    TCCR1B = 0;  // init() set Timer1 running for PWM, and the stopwatch needs it.
    TCCR1A = 0;
    USBDevice.attach();
    Serial.begin(115200);
    noInterrupts();
}

extern "C" uint8_t read_serial()
{
    interrupts();
    int byte;
    while ((byte = Serial.read()) < 0)
        sleep_mode();  // until the next USB frame, a millisecond at most
    noInterrupts();
    return byte;
}

extern "C" void write_serial(uint8_t byte)
{
    interrupts();
    Serial.write(byte);
    noInterrupts();
}
