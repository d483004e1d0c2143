package kernel

import (
	"fmt"
	"strings"
)

// An expression is C++ that is cheap to repeat, and what it varies with.
type expression struct {
	code          string
	byRow, byLane bool
}

func (e expression) String() string { return e.code }

// A writer collects statements. It writes each only once, outside the loop over
// rows if it can, and for all lanes at once if they agree.
type writer struct {
	lanes          int
	before, inside strings.Builder // the loop over rows
	defined        map[string]expression
}

func newWriter(lanes int) *writer { return &writer{lanes: lanes, defined: map[string]expression{}} }

func format(pattern string, arguments ...any) expression {
	e := expression{code: fmt.Sprintf(pattern, arguments...)}
	for _, argument := range arguments {
		if x, ok := argument.(expression); ok {
			e.byRow, e.byLane = e.byRow || x.byRow, e.byLane || x.byLane
		}
	}
	return e
}

// define names a value of a C type.
func (w *writer) define(kind, pattern string, arguments ...any) expression {
	e := format(pattern, arguments...)
	if e.byLane {
		return w.declare(e, kind+" %[1]s[V]; LANES %[1]s[l] = %s;")
	}
	return w.declare(e, "const "+kind+" %s = %s;")
}

// declare writes a statement, given a pattern that takes a new name and e.
func (w *writer) declare(e expression, statement string) expression {
	if _, known := w.defined[e.code]; !known {
		name, section := fmt.Sprint("v", len(w.defined)), &w.before
		if e.byRow {
			section = &w.inside
		}
		fmt.Fprintf(section, "    "+statement+"\n", name, e)
		if e.byLane {
			name += "[l]"
		}
		w.defined[e.code] = expression{name, e.byRow, e.byLane}
	}
	return w.defined[e.code]
}

// load reads all lanes with one instruction if they are neighbours.
func (w *writer) load(pointer string, at index) expression {
	if first, ok := w.firstLane(at); ok {
		e := format("%s + %v", pointer, first.expression())
		e.byLane = true
		return w.declare(e, "float %[1]s[V]; load(%[1]s, %s);")
	}
	return w.define("float", "widen(%s[%v])", pointer, at.expression())
}

// firstLane is where the lanes start, if they are neighbours that are aligned as one vector.
func (w *writer) firstLane(at index) (first index, ok bool) {
	high, low := at.split(w.lanes)
	if len(low.terms) != 1 || low.terms[0] != w.lane().terms[0] || low.offset != 0 || high.expression().byLane {
		return index{}, false
	}
	return high.times(w.lanes), true
}

func (w *writer) lane() index { return counter(expression{code: "l", byLane: true}, w.lanes) }
