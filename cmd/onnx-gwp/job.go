package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
)

// jobFlags are those that prune and compare share.
type jobFlags struct {
	*flags
	gwp.Options
	recipe string
}

const (
	scoreNames  = "gwp, gwp-batch, magnitude, gradient or random"
	regrowNames = "zero, a scheme of init, or none to stay sparse to the end"
)

func methodNames() (names []string) {
	for _, m := range adapt.Methods {
		names = append(names, m.Name)
	}
	return names
}

func (j *jobFlags) layers(g *pflag.FlagSet) {
	g.Func("pattern", "`pattern`: unstructured, N:M such as 2:4, or channel to remove whole filters (default unstructured)", func(text string) (err error) {
		j.Pattern, err = mask.ParsePattern(text)
		return err
	})
	g.StringVar(&j.Scope, "scope", j.Scope, "`scope`: layer for one rate in every layer, global for rates by sensitivity; auto is global in one shot")
	g.StringArrayVar(&j.Include, "include", nil, "prune just the layers that match this `glob`; may be repeated")
	g.StringArrayVar(&j.Exclude, "exclude", nil, "leave the layers that match this `glob` dense; may be repeated")
}

func (j *jobFlags) training(g *pflag.FlagSet) {
	g.StringVar(&j.recipe, "recipe", "quick", "`name`: quick, or paper for the GWP paper's settings; the defaults shown are quick's")
	g.IntVar(&j.Steps, "steps", j.Steps, "steps in all three phases together")
	g.IntVar(&j.Batch, "batch", j.Batch, "images from each domain in a step")
	g.Float64Var(&j.LearningRate, "lr", 0, "learning `rate` of the head; the rest gets 0.3 of it (default 0.01, and less for a --batch under 32)")
	g.StringVar(&j.Head, "head", j.Head, "`choice`: auto, keep, new to fit one, or a scheme of init to draw one")
	g.StringVar((*string)(&j.Augment), "augment", "", "`name`: photo, light or none (default photo, or light for small or grey images)")
	precisionFlag(g, &j.Hardware)
	shareFlag(g, &j.Dropout, "dropout", "`share` of the head's inputs to drop in each step")
	shareFlag(g, &j.TransPar, "transpar", "`share` of the weights whose gradient each step drops, by TransPar's rule")
}

// options applies the recipe for a method, which may be empty for its default, and then the flags that were given.
func (j *jobFlags) options(model, name string) (gwp.Options, error) {
	o := j.Options
	if o.Model = model; o.Pattern.M > 0 && !j.Changed("rate") {
		o.Rate = o.Pattern.Rate()
	}
	if j.Changed("lr") && o.LearningRate == 0 {
		return o, gwp.UsageError("--lr must be above 0")
	}
	if j.recipe == "paper" {
		o.Method = adapt.DANN
	}
	if name != "" {
		if err := gwp.Choice("--method", name, methodNames()...); err != nil {
			return o, err
		}
		if o.Method = adapt.Methods[slices.Index(methodNames(), name)]; o.Method.UsesTarget() && o.Source != "" && o.Target == "" {
			return o, gwp.UsageError(fmt.Sprintf("--method %s needs images to adapt to: give them with --target", name))
		}
	}
	if j.recipe != "paper" {
		return o, gwp.Choice("--recipe", j.recipe, "quick", "paper")
	}
	p := o.AsInPaper(o.Method)
	for name, override := range map[string]func(){
		"steps": func() { p.Steps = o.Steps }, "batch": func() { p.Batch = o.Batch }, "lr": func() { p.LearningRate = o.LearningRate },
		"dropout": func() { p.Dropout = o.Dropout }, "transpar": func() { p.TransPar = o.TransPar },
		"score": func() { p.Score = o.Score }, "scope": func() { p.Scope = o.Scope }, "include": func() { p.OnlyConvolutions = false },
	} {
		if j.Changed(name) {
			override()
		}
	}
	return p, nil
}

func shareFlag(g *pflag.FlagSet, share *float64, name, usage string) {
	g.Func(name, usage, func(text string) (err error) {
		*share, err = parseShare(text)
		return err
	})
}

func parseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil {
		return 0, errors.New("give a share such as 0.5 or 50%")
	}
	if !percent {
		return share, nil
	}
	if share >= 100 {
		return 0, errors.New("give less than 100%")
	}
	return share / 100, nil
}
