// What the generated kernels share. A kernel's elements are [outer, row, column],
// and each thread takes V neighbouring columns, its lanes.

#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define LANES UNROLL for (int l = 0; l < V; l++)

typedef unsigned char u8;
struct bf16 { unsigned short bits; };

INLINE float widen(float x) { return x; }
INLINE float widen(bf16 x) { return __uint_as_float(unsigned(x.bits) << 16); }
// Adding 2^23 puts a whole number in the low bits, at eight times the rate of a conversion.
INLINE float widen(u8 x) { return __uint_as_float(0x4b000000 | x) - 8388608.f; }

// rounded is the nearest number that bf16 has.
INLINE float rounded(float x) {
  unsigned bits = __float_as_uint(x);
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(x), "f"(0.f));
#else
  bits = x != x ? bits : (bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
#endif
  return __uint_as_float(bits);
}

INLINE void narrow(float& y, float x) { y = x; }
INLINE void narrow(u8& y, float x) { y = __float_as_uint(x + 8388608.f); }
INLINE void narrow(bf16& y, float x) { y.bits = __float_as_uint(x) >> 16; }  // x is rounded

// Unlike fmaxf and fminf, these pass a NaN on, so that divergence shows.
INLINE float greater(float a, float b) { return a > b || a != a ? a : b; }
INLINE float lesser(float a, float b) { return a < b || a != a ? a : b; }
INLINE int clamp(int x, int last) { return x < 0 ? 0 : x > last ? last : x; }

// Words is that many bytes, as the widest words that one instruction moves.
template <int Bytes> struct Words { uint4 words[Bytes / 16]; };
template <> struct Words<8> { uint2 word; };
template <> struct Words<4> { unsigned word; };
template <> struct Words<2> { unsigned short word; };
template <> struct Words<1> { u8 word; };

template <int V, class T> union Pack {
  Words<V * sizeof(T)> words;
  T lanes[V];
};

template <int V, class T> INLINE void load(float (&x)[V], const T* from) {
  Pack<V, T> pack;
  pack.words = *(const decltype(pack.words)*)from;
  LANES x[l] = widen(pack.lanes[l]);
}

template <int V, class T> INLINE void store(T* to, const float (&x)[V]) {
  Pack<V, T> pack;
  LANES narrow(pack.lanes[l], x[l]);
  *(decltype(pack.words)*)to = pack.words;
}

struct Sum {
  static INLINE float none() { return 0; }
  static INLINE float of(float a, float b) { return a + b; }
};

struct Greatest {
  static INLINE float none() { return __uint_as_float(0xff800000); }
  static INLINE float of(float a, float b) { return greater(a, b); }
};

// arrivesLast publishes what the block has written, and lets it see what the others have.
INLINE bool arrivesLast(unsigned* arrivals, unsigned blocks) {
  __threadfence();
  const bool last = atomicInc(arrivals, blocks - 1) == blocks - 1;
  __threadfence();
  return last;
}

// A Thread is one of a block of X by Y by Z, along vectors of columns, rows and
// outer. The rows of each tile of columns are shared among Splits blocks.
template <int Outers, int Rows, int Vectors, int X, int Y, int Z, int Splits> struct Thread {
  static constexpr int Tiles = (Vectors + X - 1) / X;
  const int x = threadIdx.x % X, y = threadIdx.x / X % Y, z = threadIdx.x / (X * Y);
  const int tile = blockIdx.x % Tiles, split = blockIdx.x / Tiles % Splits, slab = blockIdx.x / (Tiles * Splits);
  const int vector = tile * X + x, outer = slab * Z + z;

  INLINE bool inside() const { return (Vectors % X == 0 || vector < Vectors) && (Outers % Z == 0 || outer < Outers); }

  // Visits the block's own run of rows.
  template <int Turns, class Visit> INLINE void run(Visit visit) const {
    const int first = split * Y * Turns + y;
    if (Rows % (Y * Turns) == 0 || split < Splits - 1) {
      UNROLL for (int turn = 0; turn < Turns; turn++) visit(first + turn * Y);
    } else {
      _Pragma("unroll 1") for (int row = first; row < Rows; row += Y) visit(row);
    }
  }

  // Visits all rows in step with the other blocks, from the last. The cache then holds
  // what the previous kernel wrote last, and afterwards what the next one reads first.
  template <int Unroll, class Visit> INLINE void sweep(Visit visit) const {
    constexpr int Stride = Splits * Y, Turns = Rows / Stride;
    const int first = split * Y + y;
    if (Rows % Stride != 0 && Turns * Stride + first < Rows) visit(Turns * Stride + first);
    _Pragma("unroll Unroll") for (int turn = Turns - 1; turn >= 0; turn--) visit(turn * Stride + first);
  }

  // Folds R totals of W columns over all threads, and calls finish with each column's
  // offset and results. The last block of a tile to arrive folds the others' partial
  // results, in a fixed order.
  template <class Fold, int R, int W, class Finish>
  INLINE void reduce(float (&totals)[R][W], float* partials, unsigned* arrivals, Finish finish) const {
    constexpr int Threads = X * Y * Z, Warp = X * Y < 32 ? X * Y : 32, Warps = X * Y / Warp, Columns = X * W;
    __shared__ float staged[Z * Warps][R][Columns];
    auto stage = [&] {
      UNROLL for (int r = 0; r < R; r++) UNROLL for (int l = 0; l < W; l++) {
        UNROLL for (int d = Warp / 2; d >= X; d /= 2) totals[r][l] = Fold::of(totals[r][l], __shfl_xor_sync(~0u, totals[r][l], d));
        if (threadIdx.x % Warp < X) staged[threadIdx.x / Warp][r][x * W + l] = totals[r][l];
      }
      __syncthreads();
    };
    auto folded = [&](int z, int r, int column) {
      float total = Fold::none();
      UNROLL for (int warp = 0; warp < Warps; warp++) total = Fold::of(total, staged[z * Warps + warp][r][column]);
      return total;
    };

    stage();
    if constexpr (Splits > 1) {
      const int group = slab * Tiles + tile;
      partials += group * Splits * R * Columns;
      for (int i = threadIdx.x; i < R * Columns; i += Threads) partials[split * R * Columns + i] = folded(0, i / Columns, i % Columns);
      __syncthreads();
      if (!__syncthreads_or(threadIdx.x == 0 && arrivesLast(arrivals + group, Splits))) return;
      UNROLL for (int r = 0; r < R; r++) UNROLL for (int l = 0; l < W; l++) totals[r][l] = Fold::none();
      _Pragma("unroll 4") for (int other = y; other < Splits; other += Y) UNROLL for (int r = 0; r < R; r++) {
        float partial[W];
        load(partial, partials + (other * R + r) * Columns + x * W);
        UNROLL for (int l = 0; l < W; l++) totals[r][l] = Fold::of(totals[r][l], partial[l]);
      }
      stage();
    }
    for (int i = threadIdx.x; i < Z * Columns; i += Threads) {
      const int outer = slab * Z + i / Columns, column = tile * Columns + i % Columns;
      if (outer >= Outers || column >= Vectors * W) continue;
      float results[R];
      UNROLL for (int r = 0; r < R; r++) results[r] = folded(i / Columns, r, i % Columns);
      finish(outer * Vectors * W + column, results);
    }
  }
};
