package diff

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/git"
	"github.com/reeve/reeve/internal/manifest"
)

// Load reads one side of a comparison: a file, a folder, "-", REVISION:PATH, or
// a git revision alone, which takes its path from the other side. It reports whether the side is from git. A path
// that is on disk but not in the revision gives no CRDs, since it is new.
func Load(
	ctx context.Context, side, other string, stdin io.Reader,
) (crds []*definition.Definition, fromGit bool, err error) {
	documents := manifest.Documents([]string{side}, stdin)
	name := side
	revision, file, fromGit := inGit(ctx, side, other)
	if fromGit {
		name = revision + ":" + file
		if documents, err = gitDocuments(ctx, revision, file); err != nil {
			return nil, true, fmt.Errorf("%s: %w", name, err)
		}
	}
	crds, err = definition.Each(documents, []string{name}, upgrade.Decode)
	return crds, fromGit, err
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return name == manifest.Stdin || err == nil
}

// inGit splits a side that names no file into a revision and a path.
func inGit(ctx context.Context, side, other string) (revision, file string, ok bool) {
	if exists(side) || strings.HasPrefix(side, "-") {
		return "", "", false
	}
	revision, file, ok = strings.Cut(side, ":")
	if ok {
		return revision, file, true
	}
	file = other
	if !exists(other) {
		_, file, _ = strings.Cut(other, ":")
	}
	folder, _ := splitAtFolder(file)
	return side, file, git.IsRevision(ctx, folder, side)
}

// splitAtFolder returns the deepest folder of a path that exists, and the rest
// in git's form. Git runs there, so the path may lie in any repository.
func splitAtFolder(file string) (folder, rest string) {
	folder = filepath.Clean(file)
	for {
		if info, err := os.Stat(folder); err == nil && info.IsDir() || filepath.Dir(folder) == folder {
			return folder, "./" + rest
		}
		folder, rest = filepath.Dir(folder), path.Join(filepath.Base(folder), rest)
	}
}

// gitDocuments reads a file or folder as it was. The path starts at the
// current folder or, failing that, at the repository's root as in `git show`.
func gitDocuments(ctx context.Context, revision, file string) (iter.Seq[manifest.Document], error) {
	folder, rest := splitAtFolder(file)
	object := revision + ":" + rest
	kind, err := git.Run(ctx, folder, "cat-file", "-t", object)
	if err != nil {
		isNew := exists(file) && git.IsRevision(ctx, folder, revision)
		folder, object = ".", revision+":"+file
		kind, _ = git.Run(ctx, folder, "cat-file", "-t", object)
		if kind == nil && isNew {
			return slices.Values([]manifest.Document{}), nil
		}
		if kind == nil {
			return nil, err
		}
	}
	blobs := [][2]string{{revision + ":" + file, object}}
	if string(kind) != "blob\n" {
		if blobs, err = listTree(ctx, folder, object, revision+":"+file); err != nil {
			return nil, err
		}
	}
	var documents []manifest.Document
	for _, blob := range blobs {
		text, err := git.Run(ctx, folder, "cat-file", "blob", blob[1])
		if err != nil {
			return nil, err
		}
		documents = slices.AppendSeq(documents, manifest.Split(blob[0], bytes.NewReader(text)))
	}
	return slices.Values(documents), nil
}

// listTree returns the name and id of each manifest in a tree.
func listTree(ctx context.Context, folder, tree, name string) (blobs [][2]string, err error) {
	listing, err := git.Run(ctx, folder, "ls-tree", "-r", "-z", "--full-tree", tree)
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		details, file, _ := strings.Cut(entry, "\t")
		regular, hidden := strings.HasPrefix(details, "100"), strings.Contains("/"+file, "/.")
		if regular && !hidden && manifest.HasExtension(file) {
			blobs = append(blobs, [2]string{path.Join(name, file), strings.Fields(details)[2]})
		}
	}
	return blobs, err
}
