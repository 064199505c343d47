/* The firmware's frame code on the host: echoes each sound frame from stdin to stdout. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint8_t read_serial(void)
{
    int byte = getchar();
    if (byte == EOF)
        exit(0);
    return byte;
}

static void write_serial(uint8_t byte)
{
    putchar(byte);
}

#include "verify-frames.h"

int main(void)
{
    for (;;) {
        uint8_t size = receive_request();
        begin_reply(request.parts.sequence, request.parts.command);
        send_bytes(request.parts.payload, size);
        end_reply();
    }
}
