package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// systemFolders are left behind by archivers, file servers and operating systems.
var systemFolders = []string{"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}

// splitNames name the parts of a data set, which would otherwise pass for its classes.
var splitNames = []string{"train", "training", "val", "valid", "validation", "test", "testing"}

// A folder is the images under one directory. Branches that hold none are left out.
type folder struct {
	path       string
	files      []file
	subfolders []folder
}

// OpenFS lists the images under dir. Its subfolders are the classes; without any there are no labels.
func OpenFS(fsys fs.FS, dir string) (*Set, error) {
	root, err := scan(fsys, dir, nil)
	if err != nil {
		return nil, err
	}
	if root.empty() {
		return nil, fmt.Errorf("%s: no images in this folder (%s)", dir, formatNames)
	}
	root = root.unwrap()

	if len(root.subfolders) == 0 {
		return unlabelledSet(dir, root.entries(""), errors.New("it has no subfolder for each class")), nil
	}
	if len(root.files) > 0 {
		return unlabelledSet(dir, root.entries(""), fmt.Errorf("%s is in no class folder", root.files[0].name)), nil
	}
	if root.holdsSplits() {
		reason := fmt.Errorf("its subfolders are splits, not classes: name one, such as %s", root.subfolders[0].path)
		return unlabelledSet(dir, root.entries(""), reason), nil
	}
	var entries []entry
	for _, class := range root.subfolders {
		entries = append(entries, class.entries(class.name())...)
	}
	return labelledSet(dir, entries), nil
}

// scan follows links, except those that lead back to one of the folder's ancestors.
func scan(fsys fs.FS, dir string, ancestors []fs.FileInfo) (folder, error) {
	found := folder{path: dir}
	self, err := fs.Stat(fsys, dir)
	if err != nil {
		return found, fileError(dir, err)
	}
	if slices.ContainsFunc(ancestors, func(ancestor fs.FileInfo) bool { return os.SameFile(ancestor, self) }) {
		return found, nil
	}
	children, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return found, fileError(dir, err)
	}

	for _, child := range children {
		if strings.HasPrefix(child.Name(), ".") || slices.Contains(systemFolders, child.Name()) {
			continue
		}
		name := path.Join(dir, child.Name())
		kind, err := kindOf(fsys, name, child)
		if err != nil {
			return found, err
		}
		switch f := (file{fsys, name}); {
		case kind.IsDir():
			subfolder, err := scan(fsys, name, append(ancestors, self))
			if err != nil {
				return found, err
			}
			if !subfolder.empty() {
				found.subfolders = append(found.subfolders, subfolder)
			}
		case kind.IsRegular() && (hasImageExtension(name) || f.hasImageHeader()):
			found.files = append(found.files, f)
		}
	}
	return found, nil
}

// kindOf returns the type of a directory entry, or of what it links to.
func kindOf(fsys fs.FS, name string, child fs.DirEntry) (fs.FileMode, error) {
	if child.Type()&fs.ModeSymlink == 0 {
		return child.Type(), nil
	}
	target, err := fs.Stat(fsys, name)
	if err != nil {
		return 0, fileError(name+": broken link", err)
	}
	return target.Mode().Type(), nil
}

func (f folder) name() string { return path.Base(f.path) }

func (f folder) empty() bool { return len(f.files) == 0 && len(f.subfolders) == 0 }

// unwrap descends through folders that only hold the real one, as in amazon/images/<class>.
func (f folder) unwrap() folder {
	for len(f.files) == 0 && len(f.subfolders) == 1 {
		only := f.subfolders[0]
		if isClass := len(only.files) > 0 && !strings.EqualFold(only.name(), "images"); isClass {
			break
		}
		f = only
	}
	return f
}

func (f folder) holdsSplits() bool {
	splits := 0
	for _, subfolder := range f.subfolders {
		if slices.Contains(splitNames, strings.ToLower(subfolder.name())) {
			splits++
		}
	}
	return splits > 1 // One alone may be a class: a train is also a vehicle.
}

// entries returns every image at any depth, as members of one class.
func (f folder) entries(class string) []entry {
	var entries []entry
	for _, member := range f.files {
		entries = append(entries, entry{member, class})
	}
	for _, subfolder := range f.subfolders {
		entries = append(entries, subfolder.entries(class)...)
	}
	return entries
}
