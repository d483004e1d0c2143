package engine

// A Precision says how exactly an engine multiplies matrices and convolves.
// Variables, sums and all other arithmetic are float32 at any precision.
type Precision string

// The precisions.
const (
	FP32 Precision = "fp32"
	// TF32 rounds the factors to 11 bits as it multiplies them.
	TF32 Precision = "tf32"
	// BF16 rounds them to 8 bits. A GPU stores results and activations so too.
	BF16 Precision = "bf16"
)
