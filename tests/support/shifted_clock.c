/* Preloaded, this moves the wall clock of one process by the seconds in the file that $CLOCK_SHIFT names.

   nats-server is written in Go, which bypasses libc and calls the kernel's vDSO. So it is handed a second
   mapping of this library as its vDSO. Nothing relocates that copy, hence the fixed addresses. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef int (*reader)(clockid_t, struct timespec *);

#define SECONDS ((volatile long *)0x2000000000)
#define TRUE_CLOCK ((reader *)0x2000100000)

static int shifted(clockid_t clock, struct timespec *now) {
    int failed = (*TRUE_CLOCK)(clock, now);
    if (!failed && clock == CLOCK_REALTIME) now->tv_sec += *SECONDS;
    return failed;
}

static int is_ready;

int clock_gettime(clockid_t clock, struct timespec *now) {
    return is_ready ? shifted(clock, now) : ((reader)dlsym(RTLD_NEXT, "clock_gettime"))(clock, now);
}
int __vdso_clock_gettime(clockid_t, struct timespec *) __attribute__((alias("shifted")));
int __kernel_clock_gettime(clockid_t, struct timespec *) __attribute__((alias("shifted"))); /* On Arm. */

static void *map_file(void *at, const char *path, int access) {
    int file = open(path, O_RDONLY);
    void *mapped = mmap(at, lseek(file, 0, SEEK_END), access, MAP_SHARED | (at ? MAP_FIXED : 0), file, 0);
    if (mapped == MAP_FAILED) abort();
    close(file);
    return mapped;
}

__attribute__((constructor)) static void begin(int count, char **arguments, char **environment) {
    map_file((void *)SECONDS, getenv("CLOCK_SHIFT"), PROT_READ);
    mmap(TRUE_CLOCK, sizeof(reader), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    *TRUE_CLOCK = (reader)dlsym(RTLD_NEXT, "clock_gettime");
    is_ready = 1;
    if (!dlsym(RTLD_DEFAULT, "_cgo_topofstack")) return;

    Dl_info library;
    dladdr(begin, &library);
    while (*environment++) continue;
    ElfW(auxv_t) *entry = (void *)environment;
    while (entry->a_type != AT_SYSINFO_EHDR) entry++;
    entry->a_un.a_val = (size_t)map_file(NULL, library.dli_fname, PROT_READ | PROT_EXEC);
}
