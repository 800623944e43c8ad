package term

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// Progress shows one changing line on a terminal, once a run has lasted long
// enough to need it. Elsewhere it shows nothing.
type Progress struct {
	terminal io.Writer
	stop     func()

	mutex sync.Mutex
	text  string
	shown bool
}

// NewProgress begins to show progress on w. The caller must Stop it.
func NewProgress(w io.Writer) *Progress {
	p := &Progress{terminal: w, stop: func() {}}
	if !IsTerminal(w) {
		return p
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for pause := 500 * time.Millisecond; ; pause = 100 * time.Millisecond {
			select {
			case <-done:
				return
			case <-time.After(pause):
				p.draw()
			}
		}
	})
	p.stop = sync.OnceFunc(func() { close(done); drawing.Wait() })
	return p
}

// Set changes the line.
func (p *Progress) Set(text string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.text = text
}

// Stop removes the line for good.
func (p *Progress) Stop() {
	p.stop()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.erase()
}

// Above returns a writer whose lines go to w without mixing with the progress line.
func (p *Progress) Above(w io.Writer) io.Writer { return &above{progress: p, out: w} }

func (p *Progress) draw() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	fmt.Fprint(p.terminal, "\r\x1b[K", p.text)
	p.shown = true
}

func (p *Progress) erase() {
	if p.shown {
		fmt.Fprint(p.terminal, "\r\x1b[K")
		p.shown = false
	}
}

type above struct {
	progress *Progress
	out      io.Writer
}

func (a *above) Write(text []byte) (int, error) {
	a.progress.mutex.Lock()
	defer a.progress.mutex.Unlock()
	a.progress.erase()
	return a.out.Write(text)
}
