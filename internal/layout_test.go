// Package internal_test holds the rules of layout, in a form that is quick to check.
package internal_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// eachFile visits the source below this folder, but for tests.
func eachFile(t *testing.T, visit func(path string, file *ast.File, positions *token.FileSet)) {
	t.Helper()
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err == nil {
			visit(path, file, positions)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// The compiler refuses a circle of packages, but not one that passes through the packages below them.
func TestTheFoldersFormNoCircle(t *testing.T) {
	imports := map[string][]string{}
	eachFile(t, func(path string, file *ast.File, _ *token.FileSet) {
		from, _, _ := strings.Cut(path, "/")
		for _, spec := range file.Imports {
			_, imported, ours := strings.Cut(strings.Trim(spec.Path.Value, `"`), "/reeve/internal/")
			to, _, _ := strings.Cut(imported, "/")
			if ours && to != from && !slices.Contains(imports[from], to) {
				imports[from] = append(imports[from], to)
			}
		}
	})
	if len(imports["cli"]) == 0 {
		t.Fatal("no import was found")
	}
	done := map[string]bool{}
	var follow func(trail []string, folder string)
	follow = func(trail []string, folder string) {
		if slices.Contains(trail, folder) {
			t.Errorf("%s → %s", strings.Join(trail[slices.Index(trail, folder):], " → "), folder)
		} else if !done[folder] {
			for _, next := range imports[folder] {
				follow(append(trail, folder), next)
			}
			done[folder] = true
		}
	}
	for folder := range imports {
		follow(nil, folder)
	}
}

func TestNoLinePasses120Columns(t *testing.T) {
	eachFile(t, func(path string, _ *ast.File, _ *token.FileSet) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			if utf8.RuneCountInString(line) > 120 {
				t.Errorf("%s:%d: the line is too long", path, i+1)
			}
		}
	})
}

// A header may take an error or an ok, or declare a name for its own use. Any other step gets a line of its own.
func TestNoHeaderHidesAStep(t *testing.T) {
	eachFile(t, func(_ string, file *ast.File, positions *token.FileSet) {
		ast.Inspect(file, func(node ast.Node) bool {
			var step ast.Stmt
			switch header := node.(type) {
			case *ast.IfStmt:
				step = header.Init
			case *ast.SwitchStmt:
				step = header.Init
			case *ast.TypeSwitchStmt:
				step = header.Init
			}
			if step != nil && !mayStandInHeader(step) {
				t.Errorf("%s: give this step a line of its own", positions.Position(step.Pos()))
			}
			return true
		})
	})
}

func mayStandInHeader(step ast.Stmt) bool {
	assignment, ok := step.(*ast.AssignStmt)
	if !ok {
		return false
	}
	last, _ := assignment.Lhs[len(assignment.Lhs)-1].(*ast.Ident)
	takesError := last != nil && (last.Name == "err" || strings.HasSuffix(last.Name, "Err"))
	commaOK := len(assignment.Lhs) > 1 && len(assignment.Rhs) == 1 && last != nil && last.Name == "ok"
	return assignment.Tok == token.DEFINE || takesError || commaOK
}
