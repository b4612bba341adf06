// Package docs holds the manual, and the test that keeps its links whole.
package docs

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

func TestLinksResolve(t *testing.T) {
	for _, pattern := range []string{"../*.md", "*.md", "*/*.md"} {
		pages, err := filepath.Glob(pattern)
		if err != nil || len(pages) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		for _, page := range pages {
			links, _ := readPage(t, page)
			for _, link := range links {
				checkLink(t, page, link)
			}
		}
	}
}

// checkLink reports a relative link whose file or heading does not exist.
func checkLink(t *testing.T, page, link string) {
	t.Helper()
	address, err := url.Parse(link)
	if err != nil {
		t.Errorf("%s: %v", page, err)
		return
	}
	if address.IsAbs() {
		return
	}
	target := page
	if address.Path != "" {
		target = filepath.Join(filepath.Dir(page), address.Path)
	}
	if _, err := os.Stat(target); err != nil {
		t.Errorf("%s links to %s: %v", page, link, err)
		return
	}
	if address.Fragment == "" {
		return
	}
	_, anchors := readPage(t, target)
	if !slices.Contains(anchors, address.Fragment) {
		t.Errorf("%s links to %s, but that page's headings are %v", page, link, anchors)
	}
}

// readPage returns where a page's links and images lead, and the anchors of its headings.
func readPage(t *testing.T, page string) (links, anchors []string) {
	t.Helper()
	source, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	markdown := goldmark.New(goldmark.WithParserOptions(parser.WithAutoHeadingID()))
	document := markdown.Parser().Parse(text.NewReader(source))
	err = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			links = append(links, string(node.Destination))
		case *ast.Image:
			links = append(links, string(node.Destination))
		case *ast.Heading:
			id, _ := node.AttributeString("id")
			anchors = append(anchors, string(id.([]byte)))
		}
		return ast.WalkContinue, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return links, anchors
}
