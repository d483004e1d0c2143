package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
)

// There are fewer images than one batch.
const images = 20

// outcome is what the command prints and writes when it trains and evaluates on some data.
func (f folder) outcome(data, flags string) []byte {
	f.Helper()
	run := f.succeeds(fmt.Sprintf("prune digits.onnx --source %s --eval %[1]s --steps 4 --batch 24 --regrow none -o out.onnx --json %s", data, flags))
	return append(bytes.ReplaceAll(run.stdout.Bytes(), []byte("images of "+data), nil), f.read("out.onnx")...)
}

func (f folder) expectOutcome(want []byte, data, flags string) {
	f.Helper()
	if got := f.outcome(data, flags); !bytes.Equal(got, want) {
		f.Errorf("the outcome differs from that of clean files:\n%.300s\n%.300s", got, want)
	}
}

func withCleanSet(t *testing.T) folder {
	f := newFolder(t)
	f.writeDigits("plain", images, "clean/%d/%02d.png")
	return f
}

func TestUntidyFoldersGiveTheSameOutcome(t *testing.T) {
	want := withCleanSet(t).outcome("clean", "--target clean")
	named := func(pattern string) func(folder) { return func(f folder) { f.writeDigits("plain", images, pattern) } }
	for name, build := range map[string]func(f folder){
		"an extra level":           named("set/images/%d/%02d.png"),
		"folders inside classes":   named("set/%d/day 1/camera/%02d.png"),
		"spaces and other scripts": named("set/%d/数字 صورة №%02d.PNG"),
		"hidden files and notes": func(f folder) {
			f.writeDigits("plain", images, "set/%d/%02d.png")
			for _, junk := range []string{".DS_Store", "3/._03.png", "3/Thumbs.db", "desktop.ini", "README.txt", "4/notes.md", "docs/licence.pdf"} {
				f.write("set/"+junk, []byte("junk"))
			}
			for _, stray := range []string{"__MACOSX/3/03.png", ".ipynb_checkpoints/03.png", "3/@eaDir/03.png"} {
				f.write("set/"+stray, digit("plain", 3))
			}
		},
		"links, one of them in a circle": func(f folder) {
			must(0, os.Mkdir(f.path("set"), 0o755))
			for class := range 10 {
				must(0, os.Symlink(fmt.Sprint("../clean/", class), f.path(fmt.Sprint("set/", class))))
			}
			must(0, os.Symlink(".", f.path("set/again")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := withCleanSet(t)
			build(f)
			f.expectOutcome(want, "set", "--target set")
		})
	}
	t.Run("a flat target, or a list without labels", func(t *testing.T) {
		f := withCleanSet(t)
		f.writeDigits("plain", images, "flat/%[2]d.png")
		f.expectOutcome(want, "clean", "--target flat")
		f.write("paths.txt", []byte(list("clean/%d/%02d.png\n")))
		f.expectOutcome(want, "clean", "--target paths.txt")
		f.refuses("flat: labels are needed, but it has no subfolder", "prune digits.onnx --source flat")
		f.refuses("paths.txt: labels are needed, but its lines hold paths alone", "prune digits.onnx --eval paths.txt")
	})
}

// list has a line for each image, in the order of the folders. The pattern gets the digit and the number.
func list(pattern string) (text string) {
	for i := range images {
		text += fmt.Sprintf(pattern, i/2, i/2+i%2*10)
	}
	return text
}

func TestListsInAnyFormGiveTheSameOutcome(t *testing.T) {
	f := withCleanSet(t)
	f.writeDigits("plain", images, "my photos/%d/digit, no %02d.png")
	want := f.outcome("clean", "")
	for name, text := range map[string]string{
		"spaces":             list("clean/%d/%02d.png %[1]d\n"),
		"tabs":               list("clean/%d/%02d.png\t%[1]d\n"),
		"commas, a header":   "path,label\n" + list("clean/%d/%02d.png,%[1]d\n"),
		"semicolons":         "Label;File\n" + list("%d;clean/%[1]d/%02d.png\n"),
		"from Windows":       "\uFEFF" + list(`clean\%d\%02d.png,%[1]d`+"\r\n"),
		"blank lines":        "\n\n" + list("clean/%d/%02d.png  %[1]d \n\n"),
		"paths with spaces":  list("my photos/%d/digit, no %02d.png %[1]d\n"),
		"from NumPy":         list("clean/%d/%02d.png %[1]d.000000e+00\n"),
		"quoted, with index": ",image,class\n" + list(`%[2]d,"my photos/%[1]d/digit, no %02d.png",%[1]d.0`+"\n"),
	} {
		t.Run(name, func(t *testing.T) {
			f.write("list.txt", []byte(text))
			folder{t, f.dir}.expectOutcome(want, "list.txt", "")
		})
	}
	f.write("list.txt", []byte("clean/0/00.png,0\nclean/1/01.png,1\nclean/2/02.png,#N/A\n"))
	f.refuses("list.txt: labels are needed, but line 3 has none", "prune digits.onnx --source list.txt")
	f.write("list.txt", []byte("clean/0/00.png 0\nclean/1/gone.png 1\n"))
	f.refuses(`list.txt: line 2: there is no file ".*gone.png"`, "prune digits.onnx --source list.txt")
}

var digitNames = strings.Fields("zero one two three four five six seven eight nine")

// writeNamed saves two images for each class that has a name.
func (f folder) writeNamed(set string, names []string) {
	for i := range images {
		if name := names[i%10]; name != "" {
			f.write(fmt.Sprintf("%s/%s/%d.png", set, name, i), digit("plain", i))
		}
	}
}

func TestClassFilesInAnyFormGiveTheSameOutcome(t *testing.T) {
	lines := func(pattern string) (text string) {
		for i, name := range digitNames {
			text += fmt.Sprintf(pattern, i, name)
		}
		return text
	}
	f := newFolder(t)
	f.writeNamed("set", digitNames)
	f.write("classes.txt", []byte(lines("%[2]s\n")))
	want := f.outcome("set", "--classes classes.txt")
	f.expect(bytes.NewBuffer(want), `"name":"start"[^}]*"top1":100`)
	for name, text := range map[string]string{
		"spaces":           lines("%d %s\n"),
		"tabs":             lines("%[2]s\t%[1]d\n"),
		"commas, a header": "id,name\n" + lines("%d,%s\n"),
		"semicolons":       lines("%d;%s\n"),
		"from Windows":     "\uFEFF" + lines("%[2]s\r\n\r\n"),
		"one line":         strings.Join(digitNames, ", "),
	} {
		t.Run(name, func(t *testing.T) {
			f.write("classes.txt", []byte(text))
			folder{t, f.dir}.expectOutcome(want, "set", "--classes classes.txt")
		})
	}
}

func TestClassesThatDifferBetweenSets(t *testing.T) {
	const train, allRight = "prune digits.onnx --steps 4 --batch 4 -o out.onnx ", `(?m)^start +100\.0%`
	f := newFolder(t)
	f.write("classes.txt", []byte(strings.Join(digitNames, "\n")))
	f.writeNamed("all", digitNames)
	f.writeNamed("fewer", append([]string{""}, digitNames[1:]...))
	f.writeNamed("capitals", strings.Fields("ZERO One two Three four Five six Seven eight Nine"))

	for _, sets := range []string{"--source all --eval fewer", "--source fewer --eval all --classes classes.txt", "--source all --eval capitals"} {
		f.expect(&f.succeeds(train+sets).stdout, allRight)
	}
	f.refuses(`--eval has classes that --source lacks: all: no match for "zero"`, train+"--source fewer --eval all")

	f.write("twins.txt", []byte("all/one/1.png one\nall/one/11.png One\nall/two/2.png two\n"))
	f.expect(&f.succeeds(train+"--source twins.txt").stderr, `twins.txt has the classes "One" and "one"`)
}

func TestNumericClassesMeanTheirOutputs(t *testing.T) {
	f := newFolder(t)
	f.writeNamed("set", []string{"0", "1", "2", "10", 9: ""})
	f.expect(&f.succeeds("prune digits.onnx --source set --steps 4 --batch 4 -o four.onnx").stderr, "new head for the 4 classes")
	// The new model's outputs are 0, 1, 10 and 2, and it remembers that for a set without 10.
	f.writeNamed("three", []string{"0", "1", "2", 9: ""})
	f.expect(&f.succeeds("prune four.redense.onnx --rate 0 --target three --eval three").stdout, `(?m)^start +100\.0%`)

	f.writeNamed("some", []string{2: "2", 7: "07", 9: ""})
	f.expect(&f.succeeds("prune digits.onnx --rate 0 --target some --eval some").stdout, `(?m)^start +100\.0%`)
}

func TestAccuracyAtChanceIsPointedOutAndTheRunGoesOn(t *testing.T) {
	f := newFolder(t)
	f.writeNamed("set", digitNames) // whose sorted order is not that of the outputs
	const train = "prune digits.onnx --source set --steps 4 --batch 4 -o out.onnx"
	f.expect(&f.succeeds(train+" --head keep").stderr, `starts at chance \(\d+\.0%\), which points to wrong classes or preprocessing`)
	f.expect(&f.succeeds(train).stderr, `new head .* at chance .* check --classes and --preprocess`)
}
