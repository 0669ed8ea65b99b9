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

enum { OK = 0, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NO_PERMISSION = 4, FUNCTION_NOT_FOUND = 13 };
enum { NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9, HANG = -1 };
enum { COMPUTE = 1, GRAPHICS = 2, MPS = 4, ANY_GPU = -1, WHOLE = -1, NO_MIG = -1, MAX_SLICES = 7 };
enum { MAX_CARDS = 128, MAX_PROCESSES = 4096, MAX_FAULTS = 64, MAX_FUNCTIONS = 64 };
#define MIB (1ULL << 20)
#define TOTAL (40960 * MIB)
#define RESERVED (518 * MIB)

typedef struct { int serial; long long unlisted_mib; int slices; } Card;
typedef struct { int gpu; unsigned pid; long long mib; int percent, lists, exiting, slice; unsigned sampled_pid; } Process;
typedef struct { char call[64]; int gpu, code; } Fault;

typedef struct { uint64_t total, free, used; } Memory;
typedef struct { unsigned version; uint64_t total, reserved, free, used; } MemoryV2;
typedef struct { unsigned pid; uint64_t bytes; unsigned gpu_instance, compute_instance; uint64_t protected; } ProcessRow;
typedef struct { unsigned pid; uint64_t microseconds; unsigned sm, memory, encoder, decoder; } Sample;

static Card cards[MAX_CARDS];
static Process processes[MAX_PROCESSES];
static Fault faults[MAX_FAULTS];
static int card_count, process_count, fault_count;
static char version[32];
static int row_bytes[3]; /* of the unsuffixed, _v2 and _v3 lists */
static struct { const char *name; int count; } calls[MAX_FUNCTIONS];

/* For tests that load the library themselves. Protected, so that a preloaded copy does not take the counts. */
__attribute__((visibility("protected"))) int fake_utilisation_polls, fake_hung_calls;

int fake_calls(const char *part_of_name) {
    int count = 0;
    for (int i = 0; calls[i].name; i++) if (strstr(calls[i].name, part_of_name)) count += calls[i].count;
    return count;
}

static void count_call(const char *name) {
    int i = 0;
    while (calls[i].name && calls[i].name != name) i++;
    calls[i].name = name;
    calls[i].count++;
}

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
        if (sscanf(line, "card %d %lld %d", &c.serial, &c.unlisted_mib, &c.slices) == 3 && card_count < MAX_CARDS)
            cards[card_count++] = c;
        else if (sscanf(line, "process %d %u %lld %d %d %d %d %u", &p.gpu, &p.pid, &p.mib, &p.percent, &p.lists,
                        &p.exiting, &p.slice, &p.sampled_pid) == 8 && process_count < MAX_PROCESSES)
            processes[process_count++] = p;
        else if (sscanf(line, "fault %63s %d %d", f.call, &f.gpu, &f.code) == 3 && fault_count < MAX_FAULTS)
            faults[fault_count++] = f;
        else if (sscanf(line, "driver %31s %d %d %d", version, row_bytes, row_bytes + 1, row_bytes + 2) != 4)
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
    count_call(call);
    int code = fault_of(call, gpu);
    if (code == HANG) fake_hung_calls++;
    for (; code == HANG; code = fault_of(call, gpu)) usleep(2000);
    return code;
}

#define BEGIN(gpu) do { int code = outcome(__func__, gpu); if (code) return code; } while (0)
#define HANDLE(gpu, slice) ((void *)(intptr_t)((gpu) + 1 + 256 * ((slice) + 1)))
#define GPU(handle) ((int)(intptr_t)(handle) % 256 - 1)
#define SLICE(handle) ((int)(intptr_t)(handle) / 256 - 1)
#define IS_MIG_PARENT(handle) (cards[GPU(handle)].slices != NO_MIG && SLICE(handle) == WHOLE)
/* As for a caller without privilege. */
#define BEGIN_PER_SLICE(handle) BEGIN(GPU(handle)); if (IS_MIG_PARENT(handle)) return NO_PERMISSION
#define EACH_PROCESS(p, handle) \
    for (Process *p = processes; p < processes + process_count; p++) \
        if (p->gpu == GPU(handle) && (SLICE(handle) == WHOLE || SLICE(handle) == p->slice))

int nvmlInitWithFlags(unsigned flags) { BEGIN(ANY_GPU); return OK; }
int nvmlShutdown(void) { BEGIN(ANY_GPU); return OK; }
int nvmlSystemGetDriverVersion(char *out, unsigned size) { BEGIN(ANY_GPU); snprintf(out, size, "%s", version); return OK; }
int nvmlSystemGetCudaDriverVersion(int *cuda) { BEGIN(ANY_GPU); *cuda = 12080; return OK; }
int nvmlDeviceGetCount_v2(unsigned *count) { BEGIN(ANY_GPU); *count = card_count; return OK; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle) {
    BEGIN((int)index);
    *handle = HANDLE(index, WHOLE);
    return OK;
}

int nvmlDeviceGetName(void *handle, char *out, unsigned size) {
    BEGIN(GPU(handle));
    snprintf(out, size, "NVIDIA A100-SXM4-40GB");
    return OK;
}

int nvmlDeviceGetCudaComputeCapability(void *handle, int *major, int *minor) {
    BEGIN(GPU(handle));
    *major = 8, *minor = 0;
    return OK;
}

int nvmlDeviceGetUUID(void *handle, char *out, unsigned size) {
    BEGIN(GPU(handle));
    snprintf(out, size, "GPU-%08x-0000-4000-8000-000000000000", cards[GPU(handle)].serial);
    return OK;
}

int nvmlDeviceGetMigMode(void *handle, unsigned *current, unsigned *pending) {
    BEGIN(GPU(handle));
    *current = *pending = cards[GPU(handle)].slices != NO_MIG;
    return OK;
}

int nvmlDeviceGetMigDeviceHandleByIndex(void *handle, unsigned index, void **slice) {
    BEGIN(GPU(handle));
    *slice = HANDLE(GPU(handle), index);
    return (int)index < cards[GPU(handle)].slices ? OK : NOT_FOUND;
}

static MemoryV2 memory_of(void *handle) {
    int whole = SLICE(handle) == WHOLE;
    uint64_t total = whole ? TOTAL : TOTAL / 8, reserved = whole ? RESERVED : 0;
    uint64_t used = (whole ? cards[GPU(handle)].unlisted_mib : 12) * MIB;
    EACH_PROCESS(p, handle) if (p->mib > 0) used += p->mib * MIB;
    if (used > total - reserved) used = total - reserved;
    return (MemoryV2){0x02000028, total, reserved, total - reserved - used, used};
}

int nvmlDeviceGetMemoryInfo(void *handle, Memory *memory) {
    BEGIN_PER_SLICE(handle);
    MemoryV2 split = memory_of(handle);
    *memory = (Memory){split.total, split.free, split.used + split.reserved};
    return OK;
}

int nvmlDeviceGetMemoryInfo_v2(void *handle, MemoryV2 *memory) {
    BEGIN_PER_SLICE(handle);
    *memory = memory_of(handle);
    return OK;
}

/* Each layout is the start of the next wider one. */
static int list(void *handle, int kind, int width, unsigned *count, char *rows) {
    unsigned room = rows ? *count : 0;
    *count = 0;
    EACH_PROCESS(p, handle) {
        if (p->exiting) p->lists = p->mib = 0;
        if (!(p->lists & kind)) continue;
        ProcessRow row = {0};
        row.pid = p->pid;
        row.bytes = p->mib < 0 ? UINT64_MAX : p->mib * MIB;
        row.gpu_instance = row.compute_instance = SLICE(handle);
        if (*count < room) memcpy(rows + *count * width, &row, width);
        ++*count;
    }
    return *count > room ? INSUFFICIENT_SIZE : OK;
}

#define LIST(name, kind, layout) \
    int name(void *handle, unsigned *count, char *rows) { \
        BEGIN_PER_SLICE(handle); \
        return row_bytes[layout] ? list(handle, kind, row_bytes[layout], count, rows) : FUNCTION_NOT_FOUND; \
    }
#define LISTS(name, kind) LIST(name, kind, 0) LIST(name##_v2, kind, 1) LIST(name##_v3, kind, 2)
LISTS(nvmlDeviceGetComputeRunningProcesses, COMPUTE)
LISTS(nvmlDeviceGetGraphicsRunningProcesses, GRAPHICS)
LISTS(nvmlDeviceGetMPSComputeRunningProcesses, MPS)

int nvmlDeviceGetProcessUtilization(void *handle, Sample *samples, unsigned *count, uint64_t since) {
    if (!samples) fake_utilisation_polls++;
    BEGIN(GPU(handle));
    if (IS_MIG_PARENT(handle)) return NOT_SUPPORTED;
    struct timeval time;
    gettimeofday(&time, NULL);
    uint64_t now = time.tv_sec * 1000000ULL + time.tv_usec;
    unsigned room = samples ? *count : 0;
    *count = 0;
    EACH_PROCESS(p, handle) {
        if (p->percent < 0 || since >= now) continue;
        if (*count < room) samples[*count] = (Sample){p->sampled_pid, now, p->percent, 0, 0, 0};
        ++*count;
    }
    return !*count ? NOT_FOUND : *count > room ? INSUFFICIENT_SIZE : OK;
}

int nvmlDeviceGetUtilizationRates(void *handle, unsigned percents[2]) {
    BEGIN(GPU(handle));
    percents[0] = percents[1] = 0;
    EACH_PROCESS(p, handle) if (p->percent > (int)percents[0]) percents[0] = p->percent;
    return OK;
}

#define FIGURE(name, value) int name(void *handle, unsigned *out) { BEGIN(GPU(handle)); *out = value; return OK; }
FIGURE(nvmlDeviceGetMaxMigDeviceCount, MAX_SLICES)

/* The rest of the device calls are for the monitors that the benchmark runs beside the agent. */
#define FIGURE_OF_KIND(name, value) \
    int name(void *handle, int kind, unsigned *out) { BEGIN(GPU(handle)); *out = value; return OK; }
#define CODEC(name) \
    int name(void *handle, unsigned *percent, unsigned *period) { BEGIN(GPU(handle)); *percent = 0; *period = 167000; return OK; }
FIGURE(nvmlDeviceGetIndex, GPU(handle))
FIGURE(nvmlDeviceIsMigDeviceHandle, SLICE(handle) != WHOLE)
FIGURE(nvmlDeviceGetPowerUsage, 60000)
FIGURE(nvmlDeviceGetPowerManagementLimit, 400000)
FIGURE(nvmlDeviceGetEnforcedPowerLimit, 400000)
FIGURE_OF_KIND(nvmlDeviceGetTemperature, 40)
FIGURE_OF_KIND(nvmlDeviceGetClockInfo, 1200)
FIGURE_OF_KIND(nvmlDeviceGetPcieThroughput, 0)
CODEC(nvmlDeviceGetEncoderUtilization)
CODEC(nvmlDeviceGetDecoderUtilization)
int nvmlDeviceGetFanSpeed(void *handle, unsigned *percent) { return NOT_SUPPORTED; }
int nvmlDeviceGetFieldValues(void *handle, int count, void *values) { return NOT_SUPPORTED; }
const char *nvmlErrorString(int code) { return "Unrecognised Error"; }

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
