/* A stand-in for libnvidia-ml.so.1. It answers from the file named by FAKE_NVML_STATE, which fake_nvml.py writes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pwd.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum { OK = 0, INVALID_ARGUMENT = 2, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9, HANG = -1 };
enum { COMPUTE = 1, GRAPHICS = 2, ANY_GPU = -1, MAX_CARDS = 128, MAX_PROCESSES = 4096, MAX_FAULTS = 64 };
#define MIB (1ULL << 20)
#define TOTAL (40960 * MIB)
#define RESERVED (518 * MIB)

typedef struct { int serial; long long unlisted_mib; } Card;
typedef struct { int gpu; unsigned pid; long long mib; int percent, lists, exiting; } Process;
typedef struct { char call[64]; int gpu, code; } Fault;

typedef struct { uint64_t total, free, used; } Memory;
typedef struct { unsigned version; uint64_t total, reserved, free, used; } MemoryV2;
typedef struct { unsigned pid; uint64_t bytes; unsigned gpu_instance, compute_instance; } ProcessRow;
typedef struct { unsigned pid; uint64_t microseconds; unsigned sm, memory, encoder, decoder; } Sample;

static Card cards[MAX_CARDS];
static Process processes[MAX_PROCESSES];
static Fault faults[MAX_FAULTS];
static int card_count, process_count, fault_count;

/* For tests that load the library themselves. Protected, so that a preloaded copy does not take the counts. */
__attribute__((visibility("protected"))) int fake_utilisation_polls, fake_hung_calls;

/* The file stays open so that its inode is not reused: a new inode then always means new state. */
static int refresh(void) {
    static FILE *file;
    static struct stat loaded;
    struct stat current;
    const char *path = getenv("FAKE_NVML_STATE");
    if (!path || stat(path, &current)) return 0;
    if (file && current.st_ino == loaded.st_ino) return 1;
    if (file) fclose(file);
    if (!(file = fopen(path, "re"))) return 0;
    fstat(fileno(file), &loaded);
    card_count = process_count = fault_count = 0;
    for (char line[256]; fgets(line, sizeof line, file);) {
        Card c;
        Process p;
        Fault f;
        if (sscanf(line, "card %d %lld", &c.serial, &c.unlisted_mib) == 2 && card_count < MAX_CARDS)
            cards[card_count++] = c;
        else if (sscanf(line, "process %d %u %lld %d %d %d", &p.gpu, &p.pid, &p.mib, &p.percent, &p.lists,
                        &p.exiting) == 6 && process_count < MAX_PROCESSES)
            processes[process_count++] = p;
        else if (sscanf(line, "fault %63s %d %d", f.call, &f.gpu, &f.code) == 3 && fault_count < MAX_FAULTS)
            faults[fault_count++] = f;
        else
            abort();
    }
    return 1;
}

static int fault_of(const char *call, int gpu) {
    if (!refresh()) return DRIVER_NOT_LOADED;
    for (Fault *f = faults; f < faults + fault_count; f++)
        if (strstr(call, f->call) && (f->gpu == ANY_GPU || f->gpu == gpu)) return f->code;
    return gpu < card_count ? OK : INVALID_ARGUMENT;
}

static int outcome(const char *call, int gpu) {
    int code = fault_of(call, gpu);
    if (code == HANG) fake_hung_calls++;
    for (; code == HANG; code = fault_of(call, gpu)) usleep(2000);
    return code;
}

#define BEGIN(gpu) do { int code = outcome(__func__, gpu); if (code) return code; } while (0)
#define GPU(handle) ((int)(intptr_t)(handle) - 1)
#define EACH_PROCESS(p, handle) for (Process *p = processes; p < processes + process_count; p++) if (p->gpu == GPU(handle))

int nvmlInitWithFlags(unsigned flags) { BEGIN(ANY_GPU); return OK; }
int nvmlShutdown(void) { BEGIN(ANY_GPU); return OK; }
int nvmlSystemGetDriverVersion(char *out, unsigned size) { BEGIN(ANY_GPU); snprintf(out, size, "570.86.15"); return OK; }
int nvmlDeviceGetCount_v2(unsigned *count) { BEGIN(ANY_GPU); *count = card_count; return OK; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle) {
    BEGIN((int)index);
    *handle = (void *)(intptr_t)(index + 1);
    return OK;
}

int nvmlDeviceGetName(void *handle, char *out, unsigned size) {
    BEGIN(GPU(handle));
    snprintf(out, size, "NVIDIA A100-SXM4-40GB");
    return OK;
}

int nvmlDeviceGetUUID(void *handle, char *out, unsigned size) {
    BEGIN(GPU(handle));
    snprintf(out, size, "GPU-%08x-0000-4000-8000-000000000000", cards[GPU(handle)].serial);
    return OK;
}

static uint64_t used_bytes(void *handle) {
    uint64_t used = cards[GPU(handle)].unlisted_mib * MIB;
    EACH_PROCESS(p, handle) if (p->mib > 0) used += p->mib * MIB;
    return used < TOTAL - RESERVED ? used : TOTAL - RESERVED;
}

int nvmlDeviceGetMemoryInfo(void *handle, Memory *memory) {
    BEGIN(GPU(handle));
    uint64_t used = used_bytes(handle) + RESERVED;
    *memory = (Memory){TOTAL, TOTAL - used, used};
    return OK;
}

int nvmlDeviceGetMemoryInfo_v2(void *handle, MemoryV2 *memory) {
    BEGIN(GPU(handle));
    uint64_t used = used_bytes(handle);
    *memory = (MemoryV2){memory->version, TOTAL, RESERVED, TOTAL - RESERVED - used, used};
    return OK;
}

static int list(void *handle, int kind, unsigned *count, ProcessRow *rows) {
    unsigned room = rows ? *count : 0;
    *count = 0;
    EACH_PROCESS(p, handle) {
        if (p->exiting) p->lists = p->mib = 0;
        if (!(p->lists & kind)) continue;
        if (*count < room) rows[*count] = (ProcessRow){p->pid, p->mib < 0 ? UINT64_MAX : p->mib * MIB, ~0u, ~0u};
        ++*count;
    }
    return *count > room ? INSUFFICIENT_SIZE : OK;
}

#define LIST(name, kind) \
    int name(void *handle, unsigned *count, ProcessRow *rows) { BEGIN(GPU(handle)); return list(handle, kind, count, rows); }
LIST(nvmlDeviceGetComputeRunningProcesses_v2, COMPUTE)
LIST(nvmlDeviceGetComputeRunningProcesses_v3, COMPUTE)
LIST(nvmlDeviceGetGraphicsRunningProcesses_v2, GRAPHICS)
LIST(nvmlDeviceGetGraphicsRunningProcesses_v3, GRAPHICS)

int nvmlDeviceGetProcessUtilization(void *handle, Sample *samples, unsigned *count, uint64_t since) {
    if (!samples) fake_utilisation_polls++;
    BEGIN(GPU(handle));
    struct timeval time;
    gettimeofday(&time, NULL);
    uint64_t now = time.tv_sec * 1000000ULL + time.tv_usec;
    unsigned room = samples ? *count : 0;
    *count = 0;
    EACH_PROCESS(p, handle) {
        if (p->percent < 0 || since >= now) continue;
        if (*count < room) samples[*count] = (Sample){p->pid, now, p->percent, 0, 0, 0};
        ++*count;
    }
    return !*count ? NOT_FOUND : *count > room ? INSUFFICIENT_SIZE : OK;
}

/* Preloaded, this names each uid that has a FAKE_ACCOUNT_<uid> variable, so tests need not add users to the machine. */
int getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t size, struct passwd **found) {
    char variable[32];
    snprintf(variable, sizeof variable, "FAKE_ACCOUNT_%u", uid);
    char *name = getenv(variable);
    if (!name) return ((__typeof__(getpwuid_r) *)dlsym(RTLD_NEXT, "getpwuid_r"))(uid, entry, buffer, size, found);
    *entry = (struct passwd){name, "x", uid, uid, "", "/", "/bin/sh"};
    *found = entry;
    return 0;
}
