#define _XOPEN_SOURCE 700
#include "port.h"

#include <asm/termbits.h> /* termios2 gives speeds as numbers, unusual ones too */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <unistd.h>

port_t port_create(void)
{
    port_t port = {.line = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK)};
    if (port.line < 0 || grantpt(port.line) || unlockpt(port.line))
        err(1, "cannot make a pseudo-terminal");
    port.path = ptsname(port.line);

    /* Holding the far end open keeps the line from hanging up between programs. */
    struct termios2 settings;
    int far_end = open(port.path, O_RDWR | O_NOCTTY);
    if (far_end < 0 || ioctl(far_end, TCGETS2, &settings))
        err(1, "%s", port.path);
    settings.c_iflag = settings.c_oflag = settings.c_lflag = 0;
    settings.c_cflag = B115200 | CS8 | CREAD | CLOCAL;
    ioctl(far_end, TCSETS2, &settings);

    port.opens = inotify_init1(IN_NONBLOCK);
    if (port.opens < 0 || inotify_add_watch(port.opens, port.path, IN_OPEN | IN_CLOSE) < 0)
        err(1, "cannot watch %s", port.path);
    return port;
}

int port_was_opened(port_t *port)
{
    int was_opened = 0;
    for (struct inotify_event event; read(port->opens, &event, sizeof event) > 0;) {
        port->is_open = (event.mask & IN_OPEN) != 0;
        was_opened |= port->is_open;
    }
    return was_opened;
}

uint32_t port_baud(const port_t *port)
{
    struct termios2 settings;
    return ioctl(port->line, TCGETS2, &settings) ? 0 : settings.c_ospeed;
}
