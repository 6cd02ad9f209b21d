/* Preloaded into the daemon: its wall clock is off by the seconds in the file that $CLOCK_SHIFT names,
   and no time service keeps it right, whatever the host's does. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME) {
        char text[32] = {0};
        int file = open(getenv("CLOCK_SHIFT"), O_RDONLY);
        if (read(file, text, sizeof text - 1) > 0) now->tv_sec += atol(text);
        close(file);
    }
    return result;
}

int adjtimex(struct timex *state) { return TIME_ERROR; }
