package initializer

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Names lists the schemes.
var Names = []string{
	"auto", "he-normal", "he-uniform", "xavier-normal", "xavier-uniform",
	"xavier-backward-normal", "xavier-backward-uniform", "normal", "uniform", "constant",
}

// Parse reads one of [Names], and any argument after a colon:
//
//	he-normal:out       keep the variance of gradients, and not of activations
//	xavier-uniform:1    a gain, in place of the activation's
//	normal:0.02         a deviation, or a mean and a deviation: normal:1,0.02
//	uniform:0.1         a bound, or both ends: uniform:0,1
//	constant:0.5
func Parse(text string) (Scheme, error) {
	name, argument, given := strings.Cut(text, ":")
	if !slices.Contains(Names, name) {
		return nil, fmt.Errorf("there is no scheme %q: use one of %s", name, strings.Join(Names, ", "))
	}
	uniform := strings.HasSuffix(name, "uniform")
	family := strings.TrimSuffix(strings.TrimSuffix(name, "-normal"), "-uniform")
	if !given {
		argument = defaults[family]
	}
	switch x := numbers(argument); {
	case family == "auto" && !given:
		return Auto, nil
	case family == "he" && (argument == "in" || argument == "out"):
		return He(uniform, argument == "out"), nil
	case family == "xavier" && !given:
		return Xavier(uniform, 0), nil
	case family == "xavier" && len(x) == 1 && x[0] > 0:
		return Xavier(uniform, x[0]), nil
	case family == "xavier-backward" && !given:
		return XavierBackward(uniform), nil
	case family == "constant" && len(x) == 1:
		return fixed(x[0], 0, false), nil
	case family == "normal" && len(x) == 1 && x[0] > 0:
		return fixed(0, x[0], false), nil
	case family == "normal" && len(x) == 2 && x[1] > 0:
		return fixed(x[0], x[1], false), nil
	case family == "uniform" && len(x) == 1 && x[0] > 0:
		return fixed(0, x[0]/math.Sqrt(3), true), nil
	case family == "uniform" && len(x) == 2 && x[0] < x[1]:
		return fixed((x[0]+x[1])/2, (x[1]-x[0])/math.Sqrt(12), true), nil
	}
	return nil, fmt.Errorf("the scheme %s takes %s, not %q", name, arguments[family], argument)
}

var defaults = map[string]string{"he": "in", "constant": "0.01", "normal": "0.05", "uniform": "0.05"}

var arguments = map[string]string{
	"auto": "no argument", "xavier-backward": "no argument", "he": "in or out", "xavier": "a gain above 0", "constant": "a number",
	"normal": "STD or MEAN,STD with a deviation above 0", "uniform": "BOUND above 0, or LOW,HIGH in that order",
}

// numbers is nil unless every part of the list is a finite float32.
func numbers(list string) (values []float64) {
	for part := range strings.SplitSeq(list, ",") {
		x, err := strconv.ParseFloat(part, 64)
		if err != nil || !(math.Abs(x) <= math.MaxFloat32) {
			return nil
		}
		values = append(values, x)
	}
	return values
}
