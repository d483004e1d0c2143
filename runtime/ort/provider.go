package ort

import "fmt"

// A Provider is what onnxruntime computes on.
type Provider string

// The providers.
const (
	CPU  Provider = "cpu"
	CUDA Provider = "cuda"
)

// On returns the same library with sessions that use a provider. One that is
// not there is an error, and never a reason to fall back on the CPU.
func (l *Library) On(provider Provider) (*Library, error) {
	if provider != CUDA {
		return l, nil
	}
	if err := provider.check(); err != nil {
		return nil, fmt.Errorf("CUDA is not available in %s, so install onnxruntime-gpu with its CUDA and cuDNN: %w", l.path, err)
	}
	return &Library{l.path, l.version, provider}, nil
}

// String names what runs a session, such as "onnxruntime 1.24.2 on CUDA".
func (l *Library) String() string {
	if l.provider == CUDA {
		return "onnxruntime " + l.version + " on CUDA"
	}
	return "onnxruntime " + l.version
}
