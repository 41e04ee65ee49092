/* fcntl() for our copy of SQLite, with locks that belong to the open file instead of the process.
 *
 * A POSIX lock is dropped when the process closes any descriptor of the file, and does not hold against
 * another SQLite in the same process. So one look at the inbox through the application's own SQLite could
 * delete the live write-ahead log. This is C because stable Rust cannot define a variadic function. */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

/* macOS has these locks, but older SDKs do not name them. */
#if defined(__APPLE__) && !defined(F_OFD_SETLK)
#define F_OFD_SETLK 90
#define F_OFD_GETLK 92
#endif

int hookonce_fcntl(int fd, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
#ifdef F_OFD_SETLK
    if (command == F_SETLK || command == F_GETLK) {
        ((struct flock *)argument)->l_pid = 0;
        int result = fcntl(fd, command == F_SETLK ? F_OFD_SETLK : F_OFD_GETLK, argument);
        /* A sandbox's kernel may not know these commands, and then has only the plain locks. */
        if (result != -1 || errno != EINVAL) return result;
    }
#endif
    return fcntl(fd, command, argument);
}
