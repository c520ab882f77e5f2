/* A team's program in a few kilobytes, with no C library.
 * `/entry` copies each input. `/entry FILE SUFFIX` writes FILE under each input's stem.
 */
enum { OPEN = 2, CLOSE = 3, SENDFILE = 40, EXIT = 60, CHDIR = 80, MKDIR = 83, GETDENTS = 217, OPENAT = 257 };

static long call(long number, long a, long b, long c, long d) {
    register long fourth __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth) : "rcx", "r11", "memory");
    return number;
}

static void walk(long input, char *file, char *suffix) {
    char entries[4096];
    for (long size; (size = call(GETDENTS, input, (long)entries, sizeof entries, 0)) > 0;)
        for (char *entry = entries; entry < entries + size; entry += *(unsigned short *)(entry + 16)) {
            char *name = entry + 19, *end = name;
            if (*name == '.') continue;
            long source = file && entry[18] != 4 ? call(OPEN, (long)file, 0, 0, 0) : call(OPENAT, input, (long)name, 0, 0);
            if (entry[18] == 4) {
                call(MKDIR, (long)name, 0755, 0, 0);
                call(CHDIR, (long)name, 0, 0, 0);
                walk(source, file, suffix);
                call(CHDIR, (long)"..", 0, 0, 0);
                continue;
            }
            while (*end) end++;
            for (int at = 0; file && at < 3; at++) end[at - 3] = suffix[at];
            long target = call(OPEN, (long)name, 0101, 0644, 0);
            call(SENDFILE, target, source, 0, 1 << 30);
            call(CLOSE, source, 0, 0, 0);
            call(CLOSE, target, 0, 0, 0);
        }
}

void begin(long *stack) {
    char **arguments = (char **)(stack + 1);
    call(CHDIR, (long)"/output", 0, 0, 0);
    walk(call(OPEN, (long)"/input", 0, 0, 0), arguments[1], arguments[1] ? arguments[2] : 0);
    call(EXIT, 0, 0, 0, 0);
}

__asm__(".globl _start\n_start: mov %rsp, %rdi\ncall begin");
