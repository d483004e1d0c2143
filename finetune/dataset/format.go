package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Format is the form in which a model takes its images.
type Format struct {
	Height, Width int
	Channels      int  // 1 or 3
	ChannelsLast  bool // HWC rather than CHW
	Preprocessing
}

// Size returns the number of floats in one image.
func (f Format) Size() int { return f.Height * f.Width * f.Channels }

// Check reports why images cannot be given this format.
func (f Format) Check() error {
	fits := func(values []float32) bool { return len(values) <= 1 || len(values) == f.Channels }
	switch {
	case f.Channels != 1 && f.Channels != 3:
		return fmt.Errorf("images have 1 or 3 channels, not %d", f.Channels)
	case f.Height < 1 || f.Width < 1:
		return fmt.Errorf("images cannot be resized to %dx%d", f.Height, f.Width)
	case !fits(f.Mean) || !fits(f.Std):
		return fmt.Errorf("the mean and deviation need one value, or one for each of %d channels", f.Channels)
	case f.Scale == 0 || slices.Contains(f.Std, 0):
		return fmt.Errorf("the scale and deviation of %v must not be 0", f.Preprocessing)
	}
	return nil
}

// Preprocessing turns a pixel's level, from 0 to 255, into (level*Scale - Mean) / Std.
// Mean and Std hold a value for each channel in the model's order, or one for all, or none.
type Preprocessing struct {
	Name      string
	Scale     float32
	Mean, Std []float32
	BGR       bool
}

// NamedPreprocessing returns one of the usual conventions: imagenet, unit, signed, caffe or raw.
func NamedPreprocessing(name string, channels int) (Preprocessing, error) {
	all := func(value float32) []float32 { return slices.Repeat([]float32{value}, channels) }
	if channels != 1 && channels != 3 {
		return Preprocessing{}, fmt.Errorf("images have 1 or 3 channels, not %d", channels)
	}
	p := Preprocessing{Name: name, Scale: 1.0 / 255, Mean: all(0), Std: all(1)}
	switch name {
	case "imagenet":
		p.Mean, p.Std = []float32{0.485, 0.456, 0.406}, []float32{0.229, 0.224, 0.225}
	case "unit":
	case "signed":
		p.Mean, p.Std = all(0.5), all(0.5)
	case "caffe":
		p.Scale, p.Mean, p.BGR = 1, []float32{104, 117, 123}, channels == 3
	case "raw":
		p.Scale = 1
	default:
		return Preprocessing{}, fmt.Errorf("unknown preprocessing %q: use imagenet, unit, signed, caffe or raw", name)
	}
	if channels == 1 {
		p.Mean, p.Std = average(p.Mean), average(p.Std)
	}
	return p, nil
}

func average(values []float32) []float32 {
	var sum float32
	for _, value := range values {
		sum += value
	}
	return []float32{sum / float32(len(values))}
}

// String spells the steps out, as in "signed (RGB, 0 to 1, mean 0.5, std 0.5)".
func (p Preprocessing) String() string {
	var steps []string
	if p.BGR {
		steps = append(steps, "BGR")
	} else if len(p.Mean) == 3 {
		steps = append(steps, "RGB")
	}
	steps = append(steps, fmt.Sprintf("0 to %.4g", 255*p.Scale))
	if mean := describe(p.Mean); mean != "" && mean != "0" {
		steps = append(steps, "mean "+mean)
	}
	if std := describe(p.Std); std != "" && std != "1" {
		steps = append(steps, "std "+std)
	}
	if p.Name == "" {
		return strings.Join(steps, ", ")
	}
	return fmt.Sprintf("%s (%s)", p.Name, strings.Join(steps, ", "))
}

// describe lists the values, or gives one if all are equal.
func describe(values []float32) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = strconv.FormatFloat(float64(value), 'g', 4, 32)
	}
	if distinct := slices.Compact(slices.Clone(texts)); len(distinct) == 1 {
		return distinct[0]
	}
	return strings.Join(texts, " ")
}

// levels returns the model's input for each level of one of its channels.
func (p Preprocessing) levels(channel int) (table [256]float32) {
	pick := func(values []float32, neutral float32) float32 {
		if len(values) == 0 {
			return neutral
		}
		return values[channel%len(values)]
	}
	mean, std := pick(p.Mean, 0), pick(p.Std, 1)
	for level := range table {
		table[level] = (float32(level)*p.Scale - mean) / std
	}
	return table
}
