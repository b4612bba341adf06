package grader

import (
	"strings"
	"testing"
)

// The tables that are not constants of grade_test.go are made up, in kubectl's layout.
func TestRows(t *testing.T) {
	for _, tc := range []struct{ name, text, columns, want string }{
		{"title line", history, "REVISION,CHANGE-CAUSE", "2,<none>|3,<none>"},
		{"two tables", stalled + "\n" + history, "READY,REVISION", "0,|3,|,2|,3"},
		{"no blank between", stalled + "NAME   READY\nweb    1/1\n", "READY", "0|3|1/1"},
		{
			"a short title between", stalled + "deployment.apps/web \nREVISION  CHANGE-CAUSE\n1         <none>\n",
			"READY,REVISION", "0,|3,|,1",
		},
		{"separators", stalled + "---\n" + stalled + "done\n", "READY", "0|3|0|3"},
		{"custom columns after", stalled + "POD   IMAGE\nweb   nginx\n", "READY,IMAGE", "0,|3,|,nginx"},
		{"a column named like a value", "Name   Ready   ipv4\nweb    3       10.0.0.1", "Ready,ipv4", "3,10.0.0.1"},
		{"a message after", stalled + "deployment.apps/update-demo scaled\n", "DESIRED", "2|3"},
		{
			"spaces", "NAME   RESTARTS      NOMINATED NODE   CPU(cores)\na      2 (65s ago)   <none>           1m",
			"RESTARTS,NOMINATED NODE,CPU(cores)", "2 (65s ago),<none>,1m",
		},
		{
			"empty cells", "NAME   SHORTNAMES   KIND   TIER\na                   A\n       b            B      x",
			"NAME,SHORTNAMES,KIND,TIER", "a,,A,|,b,B,x",
		},
		{"two spaces in the last", "LAST SEEN   MESSAGE\n5s          one  two", "LAST SEEN,MESSAGE", "5s,one  two"},
		{"not ASCII", "NAME    NOTE   AGE\nzoë-é          5s", "NAME,AGE", "zoë-é,5s"},
		{
			"a watch", "NAME   STATUS    AGE\na      Pending   0s\na      ContainerCreating   1s", "STATUS",
			"Pending|ContainerCreating",
		},
		{"a row in capitals", "KEY   VALUE\nFOO   BAR", "KEY,VALUE", "FOO,BAR"},
		{"custom columns", "name   image\nweb    nginx:1.25", "name,image", "web,nginx:1.25"},
		{"one column", "NAME\na\nb", "NAME", "a|b"},
		{"no headers", stalled[strings.Index(stalled, "\n")+1:], "NAME", ""},
		{"nothing", "No resources found in default namespace.", "NAME", ""},
		{"describe", "Name:      web\nReplicas:  3", "Name:", ""},
	} {
		var got []string
		rows := parseRows(tc.text, func(int) {})
		for _, row := range rows {
			var cells []string
			for _, column := range strings.Split(tc.columns, ",") {
				cells = append(cells, row[column])
			}
			got = append(got, strings.Join(cells, ","))
		}
		if strings.Join(got, "|") != tc.want || tc.want == "" && len(rows) > 0 {
			t.Errorf("%s: got %v, want %s", tc.name, rows, tc.want)
		}
	}
}
