/* A simulated AVR board behind a serial port.
 *
 *     virtual-board MCU CLOCK_HZ IMAGE BOOT_ADDRESS EEPROM [STACK_LIMIT FUNCTION_ADDRESS...]
 *
 * It prints the port's path, then obeys letters on standard input: R presses reset, P prints the
 * profile, and C, followed by a count of writes in two bytes and by a byte of garbage, cuts the power.
 * It ends when standard input does, so it cannot outlive the program that started it.
 * EEPROM is the file that keeps those bytes, or empty.
 * With a BOOT_ADDRESS other than 0, opening the port resets the chip, as on an Arduino.
 * A STACK_LIMIT turns the profiler on, and a crash or a stack below that address is then fatal.
 */
#define _GNU_SOURCE
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "chip.h"
#include "line.h"
#include "port.h"
#include "profiler.h"

enum { EXIT_STACK_OVERFLOW = 3, EXIT_CRASHED = 4 };

static const double SLICE_SECONDS = 0.002;
static const double START_UP_SECONDS = 0.02;
/* For this long after the host's last byte, the application runs as fast as it can. */
static const double HURRY_SECONDS = 0.5;
static const double FOR_EVER = 3600;

static avr_t *avr;
static port_t port;
static line_t line;
static uint16_t stack_limit;
static double last_input_time;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static int is_idle(void)
{
    return avr->state != cpu_Running && (chip_is_halted(avr) || !line.is_busy());
}

static void step_with_profiler(void)
{
    if (profiler_step(avr) < stack_limit)
        exit(EXIT_STACK_OVERFLOW);
    if (chip_is_halted(avr))
        exit(EXIT_CRASHED);
}

/* Runs the chip for `seconds` of its own time, or until it has nothing to do. */
static double run(double seconds)
{
    avr_cycle_count_t start = avr->cycle, end = start + seconds * avr->frequency;
    /* With no application, a chip would run through erased flash until its next reset. */
    if (!chip_in_bootloader(avr) && chip_word(avr, 0) == 0xFFFF)
        avr->state = cpu_Stopped;
    if (chip_is_halted(avr))
        return 0;
    do {
        stack_limit ? step_with_profiler() : chip_step(avr);
    } while (avr->cycle < end && !is_idle());
    return (double)(avr->cycle - start) / avr->frequency;
}

/* How long to wait when the chip's clock is `lead` seconds ahead of the wall's. Keeping to real
 * time spares the host's processor, and gives avrdude the second that a bootloader allows it. */
static double pause_seconds(double lead)
{
    if (is_idle())
        return chip_is_halted(avr) || !avr->cycle_timers.timer ? FOR_EVER : lead;
    if (line.is_busy() && chip_in_bootloader(avr))
        return 0;
    int host_is_waiting = stack_limit || now() - last_input_time < HURRY_SECONDS;
    return host_is_waiting && !chip_in_bootloader(avr) ? 0 : lead;
}

static void obey_command(void)
{
    char command;
    if (read(STDIN_FILENO, &command, 1) != 1)
        exit(0);
    if (command == 'R')
        chip_press_reset(avr);
    if (command == 'P')
        profiler_report(avr);
    uint8_t cut[3];
    if (command == 'C' && read(STDIN_FILENO, cut, sizeof cut) == sizeof cut)
        chip_cut_power(cut[0] | cut[1] << 8, cut[2]);
}

/* Serves whatever the host does within `seconds`. */
static void serve_host(double seconds)
{
    enum { COMMANDS, OPENS, LINE, N_SOURCES };
    struct pollfd sources[N_SOURCES] = {
        [COMMANDS] = {STDIN_FILENO, POLLIN},
        [OPENS] = {port.opens, POLLIN},
        [LINE] = {port.line, line.is_receiving() ? 0 : POLLIN},
    };
    long nanoseconds = seconds > 0 ? (seconds - (time_t)seconds) * 1e9 : 0;
    struct timespec timeout = {seconds > 0 ? seconds : 0, nanoseconds};
    ppoll(sources, N_SOURCES, &timeout, NULL);

    if (sources[COMMANDS].revents)
        obey_command();
    if (sources[OPENS].revents && port_was_opened(&port) && avr->reset_pc)
        chip_press_reset(avr);
    if (seconds > 0 || sources[OPENS].revents || sources[LINE].revents)
        line.set_host(port_baud(&port), port.is_open);
    if (sources[LINE].revents) {
        line.read_host(port.line);
        last_input_time = now();
    }
}

int main(int argc, char **argv)
{
    if (argc < 6)
        errx(2, "usage: MCU CLOCK_HZ IMAGE BOOT_ADDRESS EEPROM [STACK_LIMIT FUNCTION_ADDRESS...]");
    avr = chip_create(argv[1], atol(argv[2]), argv[3], atol(argv[4]));
    if (*argv[5])
        chip_keep_eeprom(avr, argv[5]);
    stack_limit = argc > 6 ? atol(argv[6]) : 0;
    for (int i = 7; i < argc; i++)
        profiler_watch(atol(argv[i]));
    port = port_create();
    line = line_attach(avr);
    line.set_host(port_baud(&port), port.is_open);
    chip_press_reset(avr);
    run(START_UP_SECONDS);

    setlinebuf(stdout);
    puts(port.path);
    for (;;) {
        double start = now();
        double simulated = run(SLICE_SECONDS);
        line.write_host(port.line);
        serve_host(pause_seconds(simulated - (now() - start)));
    }
}
