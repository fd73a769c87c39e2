//go:build linux

package main

import (
	"bufio"
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rtid/rtid/test/equipmenttest"
	. "github.com/rtid/rtid/test/testutil"
)

// pageContains reports whether a page has this status and text.
func pageContains(t *testing.T, url string, status int, text string) bool {
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode == status && strings.Contains(string(body), text)
}

func (b rtidBinary) testDaemonConsole(t *testing.T) {
	d := b.startServer(t, "--http", "127.0.0.1:0", "--drain", "1m")
	url := "http://" + d.http
	d.join(t, "member")
	if !pageContains(t, url+"/readyz", http.StatusOK, "ok") || !pageContains(t, url+"/metrics", http.StatusOK, `federate="member"`) {
		t.Error("the console does not show its daemon")
	}
	_ = d.Process.Signal(syscall.SIGTERM)
	WaitFor(t, "the drain to show", func() bool { return pageContains(t, url+"/readyz", http.StatusServiceUnavailable, "") })
	if !pageContains(t, url+"/api/overview", http.StatusOK, "member") {
		t.Error("the console does not outlast the start of a drain")
	}
}

func (b rtidBinary) testDemoConsole(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	demo := b.newCommand("demo", t.TempDir(), "--http", "127.0.0.1:0", "--pace", "1")
	stderr, _ := demo.StderrPipe()
	if err := demo.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = demo.Process.Signal(syscall.SIGINT)
		_ = demo.Wait()
	})
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	url := regexp.MustCompile(`http://\S+`).FindString(line)
	WaitFor(t, "the demo's federation", func() bool { return pageContains(t, url+"/metrics", http.StatusOK, `federate="target"`) })
}
