// Importer is another module's program: a federate that runs a kernel model in each step.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/timesync/pdes"
)

func main() {
	ctx := context.Background()
	f, err := federate.JoinFromEnv(ctx)
	if err != nil {
		log.Fatal(err)
	}
	model := &pdes.Model[int]{}
	pdes.Add(model, pdes.Type[int, int]{
		Count:  1,
		Init:   func(c *pdes.Context[int], _ *int) { c.Send(c.Self(), 0, 0) },
		Handle: func(c *pdes.Context[int], _ *int, _ int) { c.Send(c.Self(), 1, 0) },
	})
	err = f.Run(ctx, federate.Loop{OnStep: func(now time.Duration) error {
		result, err := pdes.Run(ctx, model, pdes.Options{Until: 2 + now.Seconds()})
		fmt.Printf("at %v: %d events\n", now, result.Committed)
		return err
	}})
	if err := errors.Join(err, f.Resign(ctx)); err != nil {
		log.Fatal(err)
	}
}
