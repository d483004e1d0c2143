package report_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// browser starts the one that ONNX_GWP_BROWSER names, or else any Chromium that is on the path.
func browser(t *testing.T) context.Context {
	path := os.Getenv("ONNX_GWP_BROWSER")
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path == "" {
			path, _ = exec.LookPath(name)
		}
	}
	if path == "" {
		t.Skip("needs Chromium: install it, or set ONNX_GWP_BROWSER")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		// The browser's own calls home end here.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopWaiting := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(stopWaiting)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return ctx
}

// faults lists, in the page, whatever is wrong with how it is laid out.
const faults = `((name, width) => {
	const all = selector => [...document.querySelectorAll(selector)], box = e => e.getBoundingClientRect();
	const homes = ['title', 'h1', '.warning', '.cards', '#grid li', '#features li', '#layers tbody', '#classes tbody'];
	const columns = new Set(all('#weights svg').map(e => box(e).left)).size;
	return Object.entries({
		'a name became markup': all('img, script').length > 0,
		'a name lost its text': homes.some(home => !document.querySelector(home).textContent.includes(name)),
		'the page scrolls sideways': document.documentElement.scrollWidth > width,
		'a table scrolls sideways': all('.scroll').some(e => e.scrollWidth > e.clientWidth),
		'the verdict is below the first screen': box(document.querySelector('#verdict')).bottom > innerHeight,
		'a chart is missing': all('svg').length != 12,
		'a chart is tiny or empty': all('svg').some(e => box(e).width < 280 || e.getBBox().width < 200),
		'the text of a chart is tiny': all('svg text').some(e => box(e).height < 10),
		'the charts do not suit the width': columns != (width < 600 ? 1 : 3),
	}).filter(([, found]) => found).map(([fault]) => fault);
})`

func TestThePageInABrowser(t *testing.T) {
	ctx, page := browser(t), render(t, full())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }))
	defer server.Close()

	var mutex sync.Mutex
	var requests []string
	err := chromedp.Listen(ctx, func(event any) {
		if e, ok := event.(*network.EventRequestWillBeSent); ok {
			mutex.Lock()
			defer mutex.Unlock()
			requests = append(requests, e.Request.URL)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	name, _ := json.Marshal(hostile)
	for width, options := range map[int64][]chromedp.EmulateViewportOption{360: {chromedp.EmulateMobile}, 1280: nil} {
		if err := chromedp.Do(ctx, chromedp.EmulateViewport(width, 720, options...), chromedp.Navigate(server.URL)); err != nil {
			t.Fatal(err)
		}
		if found, err := chromedp.Run(ctx, chromedp.Evaluate[[]string](fmt.Sprintf("%s(%s, %d)", faults, name, width))); err != nil || len(found) > 0 {
			t.Errorf("at %d pixels: %q %v", width, found, err)
		}
	}
	mutex.Lock()
	defer mutex.Unlock()
	if want := slices.Repeat([]string{server.URL + "/"}, 2); !slices.Equal(requests, want) {
		t.Errorf("the browser asked for %q, want just the page twice", requests)
	}
}
