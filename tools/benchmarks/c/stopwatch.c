/* Runs firmware.c on the virtual board's processor, with no serial port to slow it down.
 *
 *     stopwatch MCU CLOCK_HZ IMAGE STACK_LIMIT FUNCTION_ADDRESS... < READINGS
 *
 * For each row it prints the answer, the deepest stack so far, and each function's cycles from its
 * call to its return. Unlike the board's own profiler, it times functions that call each other.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "chip.h"
#include "profiler.h"

enum { GPIOR0 = 0x3E, GPIOR1 = 0x4A, GPIOR2 = 0x4B, MAX_FUNCTIONS = 8 };

static struct {
    avr_flashaddr_t address;
    uint16_t entry_sp; /* 0 unless it is running */
    uint64_t cycles;
} functions[MAX_FUNCTIONS];
static int n_functions;
static uint16_t lowest_sp = UINT16_MAX;

static uint8_t feed(avr_t *avr, avr_io_addr_t address, void *unused)
{
    int byte = getchar_unlocked();
    if (byte == EOF)
        exit(0);
    return byte;
}

static void report(avr_t *avr, avr_io_addr_t address, uint8_t low, void *unused)
{
    printf("%d %d", (int16_t)(avr->data[GPIOR2] << 8 | low), avr->ramend - lowest_sp);
    for (int i = 0; i < n_functions; i++) {
        printf(" %" PRIu64, functions[i].cycles);
        functions[i].cycles = 0;
    }
    putchar('\n');
}

/* After an instruction that began at cycle `start`, and that moved the stack pointer to `sp`. */
static void follow_calls(const avr_t *avr, uint16_t sp, avr_cycle_count_t start)
{
    for (int i = 0; i < n_functions; i++) {
        if (!functions[i].entry_sp && avr->pc == functions[i].address) {
            functions[i].entry_sp = sp;
            functions[i].cycles -= start;
        } else if (functions[i].entry_sp && sp > functions[i].entry_sp) {
            functions[i].entry_sp = 0;
            functions[i].cycles += avr->cycle;
        }
    }
}

int main(int argc, char **argv)
{
    if (argc < 5 || argc > 5 + MAX_FUNCTIONS)
        errx(2, "usage: MCU CLOCK_HZ IMAGE STACK_LIMIT FUNCTION_ADDRESS...");
    avr_t *avr = chip_create(argv[1], atol(argv[2]), argv[3], 0);
    uint16_t stack_limit = atol(argv[4]);
    for (int i = 5; i < argc; i++)
        functions[n_functions++].address = atol(argv[i]);
    avr_register_io_read(avr, GPIOR0, feed, NULL);
    avr_register_io_write(avr, GPIOR1, report, NULL);

    for (uint16_t last_sp = 0; !chip_is_halted(avr);) {
        avr_cycle_count_t start = avr->cycle;
        uint16_t sp = profiler_step(avr);
        if (sp == last_sp)
            continue;
        if (sp < stack_limit)
            errx(1, "the stack reached the static RAM");
        if (sp < lowest_sp)
            lowest_sp = sp;
        follow_calls(avr, last_sp = sp, start);
    }
    errx(1, "the firmware crashed");
}
