package main

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// VisDA and DomainNet have a class called train, which must not pass for a split.
var benchmarkClasses = strings.Fields("Alarm_Clock The_Eiffel_Tower aeroplane back_pack bicycle person t-shirt train truck zigzag")

func TestTheBenchmarksLayoutsGiveTheSameResult(t *testing.T) {
	figures := func(f folder, data string) []string {
		f.Helper()
		run := f.succeeds(fmt.Sprintf("prune digits.onnx --source %s --target %[1]s --eval %[1]s --head new --steps 4 --batch 4 --regrow none --json", data))
		return regexp.MustCompile(`"(top1|mean_per_class|target_variety)":[\d.]+`).FindAllString(run.stdout.String(), -1)
	}
	want := figures(withCleanSet(t), "clean")
	for name, c := range map[string]struct{ images, list, listedAs string }{
		"Office-31 from TLlib":   {"amazon/images", "image_list/amazon.txt", "amazon/images"},
		"Office-Home from TLlib": {"Real_World", "image_list/Real_World.txt", "Real_World"},
		"DomainNet":              {"clipart", "clipart_train.txt", "clipart"},
		"VisDA-2017":             {"train", "train/image_list.txt", ""},
		"VisDA-2017 from TLlib":  {"validation", "image_list/validation.txt", "validation"},
	} {
		t.Run(name, func(t *testing.T) {
			f, list := newFolder(t), ""
			for label, class := range benchmarkClasses {
				for i := label; i < images; i += 10 {
					file := fmt.Sprintf("%s/%02d.png", class, i)
					f.write(path.Join("data", c.images, file), digit("plain", i))
					list += fmt.Sprintln(path.Join(c.listedAs, file), label)
				}
			}
			f.write("data/"+c.list, []byte(list))
			domain, _, _ := strings.Cut(c.images, "/")
			for _, data := range []string{domain, c.list} {
				if got := figures(f, "data/"+data); len(got) == 0 || !slices.Equal(got, want) {
					t.Errorf("%s gives %s, want %s", data, got, want)
				}
			}
		})
	}
}
