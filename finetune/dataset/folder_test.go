package dataset

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestFoldersAsPeopleHaveThem(t *testing.T) {
	one, two := greyPNG(1), greyPNG(2)
	pets := map[int]string{1: "cat", 2: "dog"}
	unlabelled := map[int]string{1: "", 2: ""}
	for name, test := range map[string]struct {
		files    map[string]string
		want     map[int]string
		noLabels string
	}{
		"clean": {files: map[string]string{"cat/a.png": one, "dog/a.png": two}, want: pets},
		"hidden, system and stray files": {files: map[string]string{
			"cat/a.png": one, "dog/a.png": two, "cat/._a.png": "fork", "cat/Thumbs.db": "cache", ".DS_Store": "",
			"README.txt": "BMW", "notes/labels.xml": "<a/>", ".ipynb_checkpoints/a.png": one, "__MACOSX/cat/a.png": one,
			"dog/@eaDir/a.png": two,
		}, want: pets},
		"any extension":   {files: map[string]string{"cat/a.JPG": one, "dog/frame": two}, want: pets},
		"extra levels":    {files: map[string]string{"pets/images/cat/a.png": one, "pets/images/dog/a.png": two}, want: pets},
		"nested in class": {files: map[string]string{"cat/images/a.png": one, "dog/2024/may/a.png": two}, want: pets},
		"one class":       {files: map[string]string{"cat/a.png": one}, want: map[int]string{1: "cat"}},
		"a train": {
			files: map[string]string{"car/a.png": one, "train/a.png": two}, want: map[int]string{1: "car", 2: "train"},
		},
		"spaces and scripts": {
			files: map[string]string{"big cat/a [1].png": one, "犬/собака.png": two}, want: map[int]string{1: "big cat", 2: "犬"},
		},
		"flat":           {map[string]string{"a.png": one, "b.png": two}, unlabelled, "no subfolder for each class"},
		"flat in images": {map[string]string{"images/a.png": one, "images/b.png": two}, unlabelled, "no subfolder for each class"},
		"loose image":    {map[string]string{"cat/a.png": one, "preview.png": two}, unlabelled, "preview.png is in no class folder"},
		"splits":         {map[string]string{"train/cat/a.png": one, "val/cat/a.png": two}, unlabelled, "splits, not classes"},
	} {
		t.Run(name, func(t *testing.T) {
			set := mustOpen(t, writeFiles(t, test.files))
			checkEqual(t, classOfLevel(t, set), test.want)
			if test.noLabels != "" {
				checkError(t, set.RequireLabels(), set.String(), test.noLabels)
			}
		})
	}
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	elsewhere := writeFiles(t, map[string]string{"dogs/a.png": greyPNG(2), "b.png": greyPNG(3)})
	dir := writeFiles(t, map[string]string{"cat/a.png": greyPNG(1)})
	if err := errors.Join(
		os.Symlink(filepath.Join(elsewhere, "dogs"), filepath.Join(dir, "dog")),
		os.Symlink(filepath.Join(elsewhere, "b.png"), filepath.Join(dir, "cat", "b.png")),
		os.Symlink(dir, filepath.Join(dir, "cat", "loop")),
	); err != nil {
		t.Fatal(err)
	}
	checkEqual(t, classOfLevel(t, mustOpen(t, dir)), map[int]string{1: "cat", 2: "dog", 3: "cat"})

	if err := os.RemoveAll(filepath.Join(elsewhere, "dogs")); err != nil {
		t.Fatal(err)
	}
	_, err := Open(dir)
	checkError(t, err, "dog: broken link")
}

func TestOpenExplainsFailure(t *testing.T) {
	dir := writeFiles(t, map[string]string{"notes.txt": "no pictures"})
	_, err := Open(dir)
	checkError(t, err, dir+": no images in this folder")
	_, err = Open(filepath.Join(dir, "absent"))
	checkError(t, err, "absent: no such file")
}

func TestClassesAreSortedAsInTorchvision(t *testing.T) {
	fsys := fstest.MapFS{}
	for _, class := range []string{"a", "2", "10", "B", "0", "1"} {
		fsys["data/"+class+"/a.png"] = &fstest.MapFile{Data: []byte(greyPNG(0))}
	}
	set, err := OpenFS(fsys, "data")
	if err != nil {
		t.Fatal(err)
	}
	checkEqual(t, set.Classes(), []string{"0", "1", "10", "2", "B", "a"})
	checkEqual(t, set.Labels(), []int{0, 1, 2, 3, 4, 5})
}
