package jinja

import (
	"slices"
	"sync"

	"github.com/reeve/reeve/internal/ansible/py/pytime"
	"github.com/reeve/reeve/internal/ansible/value"
)

// builtins returns Jinja's own filters, tests and globals.
var builtins = sync.OnceValue(func() Library {
	library := Library{
		Filters: slices.Concat(valueFilters(), textFilters(), sequenceFilters(), webFilters()),
		Tests:   tests(),
		Globals: globals(),
	}
	for _, fn := range slices.Concat(library.Filters, library.Tests, library.Globals) {
		fn.builtin = true
	}
	return library
})

type runner = func(*Call) (value.Value, error)

// define declares a function that computes its result.
func define(name, params string, run runner) *Func {
	return &Func{Name: name, Params: params, Run: run}
}

// passing declares a function whose result is made of what it was given.
func passing(name, params string, run runner) *Func {
	return &Func{Name: name, Params: params, KeepsText: true, Run: run}
}

func (f *Func) also(aliases ...string) *Func { f.Aliases = aliases; return f }
func (f *Func) constantTime() *Func          { f.cheap = true; return f }
func (f *Func) givesMarkup() *Func           { f.markup = true; return f }
func (f *Func) tolerant() *Func              { f.TakesUndefined = true; return f }

// namingMethods are the methods of Python's own types that take arguments by name.
var namingMethods = []string{"decode", "encode", "expandtabs", "format", "replace", "rsplit", "sort", "split",
	"splitlines", "update"}

// byName makes a table of methods.
func byName(funcs ...*Func) map[string]*Func {
	table := make(map[string]*Func, len(funcs))
	for _, fn := range funcs {
		table[fn.Name], fn.builtin = fn, true
		fn.unnamed = !slices.Contains(namingMethods, fn.Name)
	}
	return table
}

// onText makes a runner of a function of the input's str().
func onText[T any](compute func(string) T) runner {
	return func(c *Call) (value.Value, error) { return compute(c.Text()), nil }
}

// methodsOf returns the methods of v's type, if it is one of Python's own.
func methodsOf(v value.Value) map[string]*Func {
	switch v.(type) {
	case string, *value.Text:
		return strMethods
	case *value.Dict:
		return dictMethods
	case value.Mapping:
		return mappingMethods
	case *value.List:
		return listMethods
	case value.Tuple, value.Range:
		return tupleMethods
	case *value.Set:
		return setMethods
	case *value.View:
		return viewMethods
	case value.Bytes:
		return bytesMethods
	case int64:
		return intMethods
	case float64:
		return floatMethods
	case pytime.Date:
		return dateMethods
	case pytime.DateTime:
		return dateTimeMethods
	case pytime.Delta:
		return deltaMethods
	}
	return nil
}

func timeMethods(methods []pytime.Method) map[string]*Func {
	table := make(map[string]*Func, len(methods))
	for _, m := range methods {
		table[m.Name] = define(m.Name, m.Params, func(c *Call) (value.Value, error) {
			return m.Run(pytime.Call{Receiver: c.Input, Arguments: c})
		})
	}
	return table
}

// The method tables are filled in init, since methods and the evaluator refer to each other.
var (
	strMethods, bytesMethods, intMethods, floatMethods, listMethods, tupleMethods map[string]*Func
	dictMethods, mappingMethods, setMethods, viewMethods                          map[string]*Func
	dateMethods, dateTimeMethods, deltaMethods                                    map[string]*Func
)

func init() {
	strMethods = byName(slices.Concat(strSearchMethods(), strShapeMethods(), strFormatMethods())...)
	bytesMethods, intMethods, floatMethods = byName(append(bytesFuncs(), sharedWithStr()...)...), byName(intFuncs()...),
		byName(floatFuncs()...)
	tupleMethods = byName(sequenceReaders()...)
	listMethods = byName(slices.Concat(sequenceReaders(), listMutators())...)
	mappingMethods = byName(dictReaders()...)
	dictMethods = byName(slices.Concat(dictReaders(), dictMutators())...)
	dateMethods, dateTimeMethods = timeMethods(pytime.DateMethods), timeMethods(pytime.DateTimeMethods)
	deltaMethods = timeMethods(pytime.DeltaMethods)
	setMethods = byName(setFuncs()...)
	viewMethods = byName(setMethods["isdisjoint"])
}
