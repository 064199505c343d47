/* Calls a function whose cycles and stack can be counted by hand, once for each byte. */
#include "serial.h"

/* With its call: 4 + 2 + 2 + 3 + (1 + 4) + 2 + 2 + 4 = 24 cycles, and 2 + 2 + 2 = 6 bytes. */
__asm__(".text \n outer: push r0 \n push r0 \n rcall inner \n pop r0 \n pop r0 \n ret \n"
        "inner: nop \n ret");
void outer(void);

/* Its frame crosses a multiple of 256, where the stack pointer is briefly wrong. */
__attribute__((noinline)) void deep(void)
{
    volatile uint8_t frame[300];
    frame[0] = 1;
    frame[299] = frame[0];
}

int main(void)
{
    open_serial();
    for (;;) {
        uint8_t byte = read_serial();
        outer();
        deep();
        write_serial(byte);
    }
}
