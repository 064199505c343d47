/* The USB socket: a pseudo-terminal that programs open as a serial port. */
#pragma once

#include <stdint.h>

typedef struct {
    const char *path;
    int line;  /* the board's end */
    int opens; /* readable once a program has opened or closed the port */
    int is_open; /* as of the last call of port_was_opened() */
} port_t;

port_t port_create(void);

/* Whether the port was opened since the last call. It stands in for DTR, which a pty lacks. */
int port_was_opened(port_t *port);

/* The speed that the program at the other end has asked for. */
uint32_t port_baud(const port_t *port);
