/* Counts the cycles and the stack of chosen functions from outside, at no cost to the chip. */
#pragma once

#include <simavr/sim_avr.h>

/* Calls are counted from the call instruction to the return. One made by another watched
 * function belongs to that function. */
void profiler_watch(avr_flashaddr_t function);

/* chip_step(), measured. Returns the stack pointer, or the last valid one. */
uint16_t profiler_step(avr_t *avr);

/* Prints the deepest stack since the start, then for each watched function its cycles since the
 * last report and its deepest stack. */
void profiler_report(const avr_t *avr);
