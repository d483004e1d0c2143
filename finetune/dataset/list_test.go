package dataset

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// listFolder holds the images that the lists here name.
func listFolder(t testing.TB) string {
	t.Helper()
	return writeFiles(t, map[string]string{"in/a.png": greyPNG(1), "in/b, c 2.png": greyPNG(2), "lists/.keep": ""})
}

func openText(t testing.TB, dir, name, text string) (*Set, error) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "$DIR", dir)), 0o600); err != nil {
		t.Fatal(err)
	}
	return Open(path)
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	dir := listFolder(t)
	for name, text := range map[string]string{
		"spaces":         "in/a.png 3\nin/b, c 2.png   10\n",
		"tabs":           "in/b, c 2.png\t10\nin/a.png\t3",
		"commas":         "in/a.png, 3\n\"in/b, c 2.png\",10\n",
		"semicolons":     "in/a.png;3;;\nin/b, c 2.png;10;;\n;;;\n",
		"header":         "path label\nin/a.png 3\nin/b, c 2.png 10\n",
		"title":          "My photos\n\nfile;kind\nin/a.png;3\nin/b, c 2.png;10\n",
		"windows":        "\ufeffin\\a.png 3\r\n\r\n.\\in\\b, c 2.png 10 \r\n",
		"old mac":        "in/a.png 3\rin/b, c 2.png 10\r",
		"utf-16":         "\xff\xfe" + strings.Join(strings.Split("in/a.png\t3\r\nin/b, c 2.png\t10", ""), "\x00") + "\x00",
		"comment":        "in/a.png 3\n# in/gone.png 4\nin/b, c 2.png 10\n",
		"label first":    "3;in/a.png\n10;in/b, c 2.png\n",
		"pandas":         "\tfile\tkind\n0\tin/a.png\t3.0\n1\tin/b, c 2.png\t10.0\n",
		"more columns":   "width;image;Label\n4;in/a.png;3\n4;in/b, c 2.png;10\n",
		"absolute":       "$DIR/in/a.png 3\n$DIR/in/b, c 2.png 10\n",
		"lists/tllib":    "in/a.png 3\nin/b, c 2.png 10\n",
		"lists/relative": "../in/a.png 3\n../in/b, c 2.png 10\n",
	} {
		t.Run(name, func(t *testing.T) {
			set, err := openText(t, dir, name, text)
			if err != nil {
				t.Fatal(err)
			}
			checkEqual(t, classOfLevel(t, set), map[int]string{1: "3", 2: "10"})
		})
	}
}

func TestListsWithoutUsableLabels(t *testing.T) {
	dir := listFolder(t)
	for text, reason := range map[string]string{
		"in/b, c 2.png\nin/a.png\n":               "paths alone",
		"id;path\n0;in/a.png\n1;in/b, c 2.png\n":  "paths alone",
		"in/a.png;3\nin/b, c 2.png;\n":            "line 2 has none",
		"in/a.png\nin/b, c 2.png 3\n":             "line 1 has none",
		"in/a.png 3\nin/b, c 2.png\n":             "line 2 has none",
		"in/a.png;3;day\nin/b, c 2.png;4;night\n": "several columns",
	} {
		set, err := openText(t, dir, "list.txt", text)
		if err != nil {
			t.Fatal(err)
		}
		checkEqual(t, classOfLevel(t, set), map[int]string{1: "", 2: ""})
		checkError(t, set.RequireLabels(), "list.txt", reason)
	}
}

func TestBadListsAreExplained(t *testing.T) {
	dir := listFolder(t)
	for text, want := range map[string]string{
		"":                              "not a list of images",
		"cat\ndog\n":                    "not a list of images",
		"in/gone.png 1\nin/a.png 2\n":   `line 1: there is no file "in/gone.png"`,
		"in/a.png 2\n\nin/gone.png 1\n": `line 3: there is no file "` + dir + `/in/gone.png"`,
		"in/gone.png;1\nin/a.png;2\n":   `line 1: there is no file "in/gone.png"`,
		greyPNG(1):                      "not a text file",
	} {
		_, err := openText(t, dir, "list.txt", text)
		checkError(t, err, "list.txt: "+want)
	}
}

func FuzzList(f *testing.F) {
	dir := listFolder(f)
	f.Add("path,label\nin/a.png,1\n\"in/b, c 2.png\",2\n")
	f.Add("in/a.png 1\r\nin/a.png\t\r\n")
	f.Add("id;Label;file\n0;3.0e+00;in/a.png\n1;#N/A;in/a.png\n")
	f.Add("note;label;id\nno name;;\n")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ReplaceAll(text, "in/", ""), "/") || strings.Contains(text, `\`) {
			t.Skip("the paths must stay in the temporary folder")
		}
		if set, err := openText(t, dir, "list.txt", text); err == nil && set.Len() == 0 {
			t.Error("got neither images nor an error")
		}
		if names, err := ReadClasses(filepath.Join(dir, "list.txt")); err == nil && len(names) == 0 {
			t.Error("got neither classes nor an error")
		}
	})
}
