/* Answers each byte with what five skips make of it. Each skips, or does not skip, an adiw or
 * sbiw that simavr 1.6 takes for a two-word instruction. */
#include "serial.h"

int main(void)
{
    open_serial();
    for (;;) {
        uint8_t byte = GPIOR0 = read_serial();
        uint16_t sum = 100;
        __asm__("sbrc %1, 0         \n adiw %0, 31 \n adiw %0, 1 \n"
                "sbrs %1, 0         \n sbiw %0, 15 \n adiw %0, 1 \n"
                "sbic %2, 0         \n adiw %0, 12 \n adiw %0, 1 \n"
                "sbis %2, 0         \n sbiw %0, 13 \n adiw %0, 1 \n"
                "cpse %1, __zero_reg__ \n adiw %0, 63 \n adiw %0, 1 \n"
                : "+&w"(sum)
                : "r"(byte), "I"(_SFR_IO_ADDR(GPIOR0))
                : "memory");
        write_serial(sum);
    }
}
