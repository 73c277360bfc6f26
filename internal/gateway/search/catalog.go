package search

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"

	"toolctl/internal/rpc"
	"toolctl/plugins"
)

// catalog is one state of the hidden tools. The first search builds its index, so a listing does not wait for that.
type catalog struct {
	tools [][]byte
	index func() *index
}

func (d *driver) catalogOf(tools [][]byte) *catalog {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.latest == nil || !slices.EqualFunc(d.latest.tools, tools, bytes.Equal) {
		d.latest = &catalog{tools, sync.OnceValue(func() *index { return newIndex(tools) })}
	}
	return d.latest
}

// listing is one reading of the gateway's tools, which all who wait for it share.
type listing struct {
	done    chan struct{}
	catalog *catalog
	err     error
}

// page is the response to one tools/list of our own, or the fault that befell it.
type page struct {
	response []byte
	fault    *plugins.Fault
}

func (c *conn) catalog(ctx context.Context) (*catalog, error) {
	c.mu.Lock()
	if c.listing == nil {
		c.listing = &listing{done: make(chan struct{})}
		go c.fill(c.listing)
	}
	current := c.listing
	c.mu.Unlock()
	select {
	case <-current.done:
		return current.catalog, current.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *conn) fill(l *listing) {
	defer close(l.done)
	var tools [][]byte
	if tools, l.err = c.list(); l.err == nil {
		l.catalog = c.driver.catalogOf(tools)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listing == l {
		c.listing = nil
	}
}

// list reads one page, which is all that the gateway makes.
func (c *conn) list() ([][]byte, error) {
	id, arrived := rpc.Quote("toolctl-search-"+rand.Text()), make(chan page, 1)
	c.mu.Lock()
	c.pages[rpc.Key(id)] = arrived
	c.mu.Unlock()
	if err := c.Conn.Send(c.ctx, rpc.Request(id, "tools/list", nil)); err != nil {
		c.takePage(id, nil, plugins.AsFault(err, plugins.CauseUndelivered))
	}
	select {
	case got := <-arrived:
		if got.fault != nil {
			return nil, got.fault
		}
		if result := rpc.Get(got.response, "result"); result != nil {
			return slices.Collect(rpc.Elements(rpc.Get(result, "tools"))), nil
		}
		return nil, errors.New(rpc.String(got.response, "error", "message"))
	case <-c.ctx.Done():
		return nil, c.ctx.Err()
	}
}

// takePage hands an outcome to the listing that waits for it, and reports whether the request was ours.
func (c *conn) takePage(id, response []byte, fault *plugins.Fault) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := rpc.Key(id)
	arrived, isOurs := c.pages[key]
	if isOurs {
		delete(c.pages, key)
		arrived <- page{bytes.Clone(response), fault}
	}
	return isOurs
}
