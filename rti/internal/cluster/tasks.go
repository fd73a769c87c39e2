package cluster

import (
	"context"
	"sync"
)

// tasks runs a node's background work, one goroutine for each key, so that work
// for an unreachable peer neither accumulates nor delays work for other peers.
type tasks struct {
	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu      sync.Mutex
	running map[string]bool
}

func newTasks() *tasks {
	t := &tasks{running: map[string]bool{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

// startTask does nothing if work with this key is under way.
func (t *tasks) startTask(key string, work func(context.Context)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running[key] || t.ctx.Err() != nil {
		return
	}
	t.running[key] = true
	t.goroutines.Go(func() {
		work(t.ctx)
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.running, key)
	})
}

func (t *tasks) stopAll() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.goroutines.Wait()
}

// forEachParallel runs work for all nodes concurrently, and waits for completion.
func forEachParallel(nodes []nodeState, work func(int, nodeState)) {
	var all sync.WaitGroup
	for i, m := range nodes {
		all.Go(func() { work(i, m) })
	}
	all.Wait()
}
