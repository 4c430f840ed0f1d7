/* A CUDA driver whose device memory is the host's. It fails any call made without the context on this thread. */
#include <stdlib.h>
#include <string.h>

#define INVALID_CONTEXT 201
#define IN_CONTEXT if (depth < 1) return INVALID_CONTEXT
static __thread int depth;
static int context, allocations;

int allocations_made(void) { return allocations; }
int has_context(void) { return depth > 0; }
int cuInit(int flags) { return 0; }
int cuDriverGetVersion(int *out) { *out = 12060; return 0; }
int cuGetErrorString(int code, const char **out) { *out = "the stand-in driver refuses"; return 0; }
int cuDeviceGet(int *out, int number) { *out = 0; return 0; }
int cuDeviceGetName(char *out, int size, int device) { strcpy(out, "a stand-in"); return 0; }
int cuDeviceGetAttribute(int *out, int which, int device) { *out = 8; return 0; }
int cuDeviceComputeCapability(int *major, int *minor, int device) { *major = 8; *minor = 7; return 0; }
int cuDevicePrimaryCtxRetain(void **out, int device) { *out = &context; return 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { return 0; }
int cuCtxPushCurrent_v2(void *which) { depth++; return 0; }
int cuCtxPopCurrent_v2(void **out) { IN_CONTEXT; *out = &context; depth--; return 0; }
int cuCtxSynchronize(void) { IN_CONTEXT; return 0; }
int cuStreamCreate(void **out, int flags) { IN_CONTEXT; *out = &allocations; return 0; }
int cuStreamSynchronize(void *stream) { IN_CONTEXT; return 0; }
int cuStreamDestroy_v2(void *stream) { IN_CONTEXT; return 0; }
int cuMemAlloc_v2(void **out, size_t size) { IN_CONTEXT; allocations++; return posix_memalign(out, 256, size); }
int cuMemHostAlloc(void **out, size_t size, int flags) { return cuMemAlloc_v2(out, size); }
int cuMemFree_v2(void *memory) { IN_CONTEXT; free(memory); return 0; }
int cuMemFreeHost(void *memory) { return cuMemFree_v2(memory); }
int cuMemcpyHtoD_v2(void *to, void *from, size_t size) { IN_CONTEXT; memcpy(to, from, size); return 0; }
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t size, void *stream) { return cuMemcpyHtoD_v2(to, from, size); }
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t size, void *stream) { return cuMemcpyHtoD_v2(to, from, size); }
