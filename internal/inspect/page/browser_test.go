package page_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/reeve/reeve/internal/testenv"
)

// tab is a page in Chromium. Its test fails if a script throws, or if the page asks for anything but its own origin.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, url string) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)

	origin, _, _ := strings.Cut(url, "?")
	var mu sync.Mutex
	var faults []string
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, event.ExceptionDetails.Exception.Description)
		case *network.EventRequestWillBeSent:
			if asked := event.Request.URL; !strings.HasPrefix(asked, origin) && !strings.HasPrefix(asked, "data:") {
				faults = append(faults, "the page asked for "+asked)
			}
		}
	}))
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	page := &tab{t, ctx}
	page.do(chromedp.EmulateViewport(1440, 800), chromedp.Navigate(url))
	return page
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func (p *tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

func evaluate[T any](p *tab, expression string) T {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		p.t.Fatal(err)
	}
	return result
}

// shows waits until the first element that a selector finds has each of the texts.
func (p *tab) shows(selector string, texts ...string) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		shown := evaluate[string](p, fmt.Sprintf("document.querySelector(%q)?.textContent ?? ''", selector))
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("%s lacks %q: %s", selector, text, shown)
			}
		}
		return nil
	})
}

// click presses the mouse on the first element that a selector finds and that has the text.
func (p *tab) click(selector, text string) {
	p.t.Helper()
	var at []float64
	testenv.Eventually(p.t, func() error {
		at = evaluate[[]float64](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.textContent.includes(%q))
			.map(e => e.getBoundingClientRect()).flatMap(r => [r.x + r.width / 2, r.y + r.height / 2])`, selector, text))
		if len(at) == 0 {
			return fmt.Errorf("no %s has %q", selector, text)
		}
		return nil
	})
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (p *tab) screenshot(path string) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(1440, 800, chromedp.EmulateScale(1.5)))
	picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(path, picture, 0o644)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}
