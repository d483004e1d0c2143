// Enough of CUDA C++ to run kernels on a CPU. The threads of a block are coroutines
// that take turns from barrier to barrier, and blocks run one after another.

#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <ucontext.h>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

struct alignas(8) uint2 { unsigned x, y; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
static struct { unsigned x; } threadIdx, blockIdx;

inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline void __threadfence() {}
inline unsigned atomicInc(unsigned* counter, unsigned limit) {
  unsigned old = *counter;
  *counter = old >= limit ? 0 : old + 1;
  return old;
}

constexpr unsigned mostThreads = 1024, stackSize = 1 << 16;
static struct Coroutine {
  jmp_buf resume;
  bool made, finished;
  unsigned exchanges;
  float offered[2];
} coroutines[mostThreads];
static jmp_buf scheduler;
static void (*currentKernel)(void**);
static void** currentArguments;
static unsigned blockSize;

inline void __syncthreads() {
  if (!_setjmp(coroutines[threadIdx.x].resume)) _longjmp(scheduler, 1);
}

// exchange returns the slot that holds every thread's offer.
inline unsigned exchange(float offer) {
  Coroutine& self = coroutines[threadIdx.x];
  unsigned slot = self.exchanges++ % 2;
  self.offered[slot] = offer;
  __syncthreads();
  return slot;
}

inline float __shfl_xor_sync(unsigned, float x, int distance) {
  unsigned slot = exchange(x);
  return coroutines[threadIdx.x ^ distance].offered[slot];
}

inline bool __syncthreads_or(bool vote) {
  unsigned slot = exchange(vote);
  for (unsigned i = 0; i < blockSize; i++) vote |= coroutines[i].offered[slot] != 0;
  return vote;
}

static void serve() {
  for (;;) {
    currentKernel(currentArguments);
    coroutines[threadIdx.x].finished = true;
    __syncthreads();
  }
}

static void resume(Coroutine& c) {
  if (_setjmp(scheduler)) return;
  if (c.made) _longjmp(c.resume, 1);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {malloc(stackSize), 0, stackSize};
  makecontext(&context, serve, 0);
  c.made = true;
  setcontext(&context);
}

static void launch(void (*kernel)(void**), void** arguments, unsigned blocks, unsigned threads) {
  currentKernel = kernel, currentArguments = arguments, blockSize = threads;
  for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
    for (unsigned i = 0; i < threads; i++) coroutines[i].finished = false, coroutines[i].exchanges = 0;
    for (bool busy = true; busy;) {
      busy = false;
      for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) {
        Coroutine& c = coroutines[threadIdx.x];
        if (!c.finished) resume(c);
        busy |= !c.finished;
      }
    }
  }
}

template <class... T> void spread(void (*kernel)(T...), void** arguments) {
  struct Call { Call(void (*kernel)(T...), T... values) { kernel(values...); } };
  Call{kernel, static_cast<T>(*arguments++)...};
}

#define LAUNCHER(kernel, blocks, threads) \
  extern "C" void launch_##kernel(void** arguments) { launch([](void** a) { spread(kernel, a); }, arguments, blocks, threads); }
