//go:build cgo

package ort

import (
	"errors"

	onnxruntime "github.com/yalue/onnxruntime_go"
)

// newOptions returns the settings of a session, which the caller must destroy.
func newOptions(threads int, provider Provider) (*onnxruntime.SessionOptions, error) {
	options, err := onnxruntime.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		options.SetIntraOpNumThreads(threads),
		options.SetLogSeverityLevel(onnxruntime.LoggingLevelFatal),
		// Idle workers would spin between runs, on the cores that decoding and training need.
		options.AddSessionConfigEntry("session.force_spinning_stop", "1"),
	)
	if err == nil && provider == CUDA {
		err = useCUDA(options)
	}
	if err != nil {
		options.Destroy()
		return nil, err
	}
	return options, nil
}

func useCUDA(options *onnxruntime.SessionOptions) error {
	cuda, err := onnxruntime.NewCUDAProviderOptions()
	if err != nil {
		return err
	}
	defer func() { _ = cuda.Destroy() }()
	// TF32 keeps 10 bits of each factor, which would change close answers.
	if err := cuda.Update(map[string]string{"use_tf32": "0"}); err != nil {
		return err
	}
	return options.AppendExecutionProviderCUDA(cuda)
}

// check makes onnxruntime load the provider's own libraries.
func (p Provider) check() error {
	options, err := newOptions(1, p)
	if err != nil {
		return cause(err)
	}
	return options.Destroy()
}
