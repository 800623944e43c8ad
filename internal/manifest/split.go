package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/textfile"
)

// Document is the text of one YAML or JSON document, not yet decoded.
type Document struct {
	File string
	// Line is that of the first text that is not a comment or a marker.
	Line int
	// Text is UTF-8 and begins at Line.
	Text []byte

	err error
}

// Split streams the documents of one input, leaving out the empty ones. JSON
// objects need no marker between them when each starts a line.
func Split(name string, input io.Reader) iter.Seq[Document] {
	return func(yield func(Document) bool) { split(name, input, yield) }
}

func split(name string, input io.Reader, yield func(Document) bool) bool {
	reader, err := textfile.Stream(name, input)
	if err != nil {
		return yield(Document{File: name, err: err})
	}
	cutter := cutter{file: name, yield: yield}
	for number, atStart := 0, true; ; {
		piece, err := reader.ReadSlice('\n')
		if atStart {
			number++
			if !cutter.startLine(number, piece) {
				return false
			}
		} else if !cutter.inComment {
			cutter.add(number, piece)
		}
		atStart = err == nil
		switch {
		case errors.Is(err, io.EOF):
			return cutter.cut()
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return yield(Document{File: name, err: fileError(name, err)})
		}
	}
}

// cutter gathers lines into documents.
type cutter struct {
	file  string
	yield func(Document) bool

	line      int
	text      []byte
	tooLong   bool
	inComment bool
}

// startLine takes the first piece of a line, and reports whether to go on.
func (c *cutter) startLine(number int, piece []byte) bool {
	if rest, ok := bytes.CutPrefix(piece, []byte("\ufeff")); ok && (c.line == 0 || isMarker(rest)) {
		piece = rest // files that were joined with cat keep their marks
	}
	marker := isMarker(piece)
	if (marker || c.startsNextJSON(piece)) && !c.cut() {
		return false
	}
	if marker {
		piece = bytes.TrimLeft(piece[3:], " \t")
	}
	c.inComment = false
	if c.line == 0 {
		trimmed := bytes.TrimSpace(piece)
		// A carriage return alone ends a comment too, and the parser reads what follows it.
		c.inComment = bytes.HasPrefix(trimmed, []byte("#")) && bytes.IndexByte(trimmed, '\r') < 0 ||
			bytes.HasPrefix(piece, []byte("%YAML"))
		if c.inComment || len(trimmed) == 0 && (len(piece) == 0 || piece[len(piece)-1] == '\n') {
			return true
		}
	}
	c.add(number, piece)
	return true
}

func isMarker(line []byte) bool {
	if rest, ok := bytes.CutPrefix(line, []byte("---")); ok {
		return len(rest) == 0 || bytes.IndexByte([]byte(" \t\r\n#"), rest[0]) >= 0
	}
	rest, ok := bytes.CutPrefix(line, []byte("..."))
	return ok && len(bytes.TrimSpace(rest)) == 0
}

func (c *cutter) startsNextJSON(line []byte) bool {
	return len(line) > 0 && line[0] == '{' && len(c.text) > 0 && c.text[0] == '{' &&
		bytes.HasSuffix(bytes.TrimSpace(c.text), []byte("}"))
}

func (c *cutter) add(number int, piece []byte) {
	if c.line == 0 {
		c.line = number
	}
	c.tooLong = c.tooLong || len(c.text)+len(piece) > maxListBytes
	if !c.tooLong {
		c.text = append(c.text, piece...)
	}
}

// cut yields the document gathered so far, and reports whether to go on.
func (c *cutter) cut() bool {
	if c.line == 0 {
		return true
	}
	document := Document{File: c.file, Line: c.line}
	if c.tooLong || len(c.text) > maxTextBytes && !mayBeList(c.text) {
		document.err = document.fault(errTooLarge)
	} else {
		document.Text = bytes.Clone(c.text)
		document.err = textfile.Check(source.At(c.file, c.line), c.text)
	}
	c.line, c.text, c.tooLong = 0, c.text[:0], false
	return c.yield(document)
}

func mayBeList(text []byte) bool {
	return bytes.HasPrefix(text, []byte("items:")) || bytes.Contains(text, []byte("\nitems:")) ||
		bytes.Contains(text, []byte(`"items"`))
}
