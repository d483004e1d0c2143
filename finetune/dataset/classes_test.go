package dataset

import (
	"path/filepath"
	"testing"
)

func readClassText(t *testing.T, text string) ([]string, error) {
	t.Helper()
	return ReadClasses(filepath.Join(writeFiles(t, map[string]string{"classes.txt": text}), "classes.txt"))
}

func TestClassFilesAsPeopleSaveThem(t *testing.T) {
	clean := []string{"mug", "back pack", "bike"}
	for text, want := range map[string][]string{
		"mug\nback pack\nbike\n":                                      clean,
		"\ufeffmug \r\n\r\n back pack\r\nbike":                        clean,
		"class_name\n\"mug\",\n\"back pack\",\nbike,":                 clean,
		"0 mug\n1 back pack\n2 bike\n":                                clean,
		"1: mug\n2: back pack\n3: bike\n":                             clean,
		"id,label\n2,bike\n0,mug\n1,\"back pack\"\n":                  clean,
		"name;index\nmug;0\nback pack;1\nbike;2\n":                    clean,
		"mug\t0\nback pack\t1\nbike\t2\n":                             clean,
		"mug, back pack, bike\n":                                      clean,
		"Items\nid;name;note\n0.0;mug;a\n1.0;back pack;b\n2.0;bike;c": clean,
		"mug bike":                       {"mug", "bike"},
		"0\n1\n10\n2\n":                  {"0", "1", "10", "2"},
		"grade 1\ngrade 2\n":             {"grade 1", "grade 2"},
		"30 mph\n50 mph\n":               {"30 mph", "50 mph"},
		"tench, Tinca tinca\ngoldfish\n": {"tench, Tinca tinca", "goldfish"},
		"n01440764 tench, Tinca\nn01443537 goldfish\n": {"n01440764", "n01443537"},
	} {
		got, err := readClassText(t, text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		}
		checkEqual(t, got, want)
	}
}

func TestBadClassFilesAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"\n\n":            "no class names",
		`["mug", "bike"]`: "JSON is not read",
		"mug\ncaf\xe9\n":  "line 2 is not UTF-8",
	} {
		_, err := readClassText(t, text)
		checkError(t, err, "classes.txt: "+want)
	}
}

func TestMapTo(t *testing.T) {
	set := &Set{origin: "photos", classes: []string{"Mug", "a", "cafe\u0301"}}
	indices, err := set.MapTo([]string{"CAFÉ", "A", "a", "absent from the set", "mug"})
	if err != nil {
		t.Fatal(err)
	}
	checkEqual(t, indices, []int{4, 2, 0})

	_, err = set.MapTo([]string{"café"})
	checkError(t, err, `photos: no match for "Mug", "a"`)
	_, err = set.MapTo([]string{"MUG", "mug", "a", "café"})
	checkError(t, err, `"Mug" could be number 0 ("MUG") or 1 ("mug")`)
	_, err = Generated(1, 1).MapTo([]string{"mug"})
	checkError(t, err, "labels are needed")
}
