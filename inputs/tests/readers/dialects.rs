//! Files as particular programs and collections write them.

use dynpar_inputs::{GraphOptions, Keys, read_graph, read_keys, read_points};

use crate::fixture::{
    assert_edges, assert_refused, edges, graph, graph_with, matrix, weighted, with_file, with_named,
};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    trials![
        a_column_says_which_edges_go_both_ways,
        a_comment_says_that_all_do,
        rounded_whole_numbers_are_counted,
        r_leaves_out_the_heading_of_row_names,
        coordinates_may_share_part_of_their_headings,
        a_size_line_may_be_a_comment,
        metis_edges_may_go_one_way,
        clique_files_describe_vertices,
    ]
}

fn a_column_says_which_edges_go_both_ways() {
    let mixed = "Source,Target,Type,Id,Weight\nx,y,Undirected,0,4\ny,z,Directed,1,5\nz,z,Undirected,2,6\n";
    assert_edges(
        "x>y:4 y>x:4 y>z:5 z>z:6",
        &[
            mixed,
            "x y undirected 4\ny z directed 5\nz z undirected 6\n",
            "from;to;directed;km\nx;y;0;4\ny;z;1;5\nz;z;0;6\n",
            "# undirected\nfrom,to,weight,is_undirected\nx,y,4,TRUE\ny,z,5,FALSE\nz,z,6,TRUE\n",
        ],
    );
    assert_edges("1>2 2>1 2>3", &["source,target,directed\n1,2,0\n2,3,1\n"]);
    assert_edges("x>y", &["source,target,type\nx,y,friend\n"]);
    assert_eq!(
        edges(&graph_with(weighted().undirected(true), mixed).unwrap()),
        "x>y:4 y>x:4 y>z:5 z>y:5 z>z:6"
    );
    assert_refused(
        graph("source,target,type\nx,y,Undirected\ny,z,both\n"),
        3,
        "whether the edge is directed",
    );
}

fn a_comment_says_that_all_do() {
    let both_ways = [
        "# Undirected graph: roads.txt\n1 2\n2 3\n",
        "# UNDIRECTED\n1 2\n2 1\n2 3\n3 2\n",
        "% sym unweighted\n1 2\n2 3\n",
        "# directed: false\n1 2\n2 3\n",
        "c an undirected graph\np sp 3 2\na 1 2 1\na 2 3 1\n",
        "%%MatrixMarket matrix coordinate pattern general\n% kind: undirected graph\n3 3 2\n1 2\n2 3\n",
    ];
    assert_edges("1>2 2>1 2>3 3>2", &both_ways);
    for content in both_ways {
        assert_eq!(edges(&graph_with(weighted().undirected(true), content).unwrap()), "1>2 2>1 2>3 3>2");
    }
    assert_eq!(matrix(both_ways[5]).unwrap().indices, [1, 2]);
    assert_edges(
        "1>2",
        &[
            "# Directed graph\n1 2\n",
            "# not undirected\n1 2\n",
            "# undirected=false\n1 2\n",
            "% asym unweighted\n1 2\n",
        ],
    );
    let unclear = "# A directed graph, made from an undirected one\n1 2\n";
    assert_refused(graph(unclear), 1, "both directed and undirected");
    assert_eq!(edges(&graph_with(weighted().undirected(true), unclear).unwrap()), "1>2 2>1");
}

fn rounded_whole_numbers_are_counted() {
    let content = "1 2 16777216\n2 3 16777217\n3 4 16777218\n4 5 0.1\n5 6 4000000001\n";
    assert_eq!((graph(content).unwrap().rounded_weights, matrix(content).unwrap().rounded_values), (2, 2));
    assert_eq!(graph_with(GraphOptions::default(), content).unwrap().rounded_weights, 0);
}

fn r_leaves_out_the_heading_of_row_names() {
    let points = "\"lat\" \"long\" \"mag\"\n\"1\" -3.5 100 4\n\"7\" 8 101.5 5\n";
    assert_eq!(with_file(points, |path| read_points(path)).unwrap(), [[100.0, -3.5], [101.5, 8.0]]);
    assert_eq!(
        with_file("\"x\"\n\"1\" 9\n\"2\" 4\n", |path| read_keys(path)).unwrap(),
        Keys::U32(vec![9, 4])
    );
    assert_edges(
        "5>6 6>7",
        &["\"from\" \"to\"\n\"1\" 5 6\n\"2\" 6 7\n", "\"V1\"\t\"V2\"\n\"1\"\t5\t6\n\"2\"\t6\t7\n"],
    );
    assert_edges("a>b:2 b>c:3", &["\"from\" \"to\" \"weight\"\n\"1\" \"a\" \"b\" 2\n\"2\" \"b\" \"c\" 3\n"]);
    // These may as well lack the last heading.
    for content in ["from to\n1 2 5\n2 3 7\n", "\"from\",\"to\"\n\"1\",\"2\",\"5\"\n\"2\",\"3\",\"7\"\n"] {
        assert_refused(graph(content), 1, "the header has 2 fields and the rows have 3");
    }
}

fn coordinates_may_share_part_of_their_headings() {
    let read = |content: &str| with_file(content, |path| read_points(path));
    for header in [
        "stop_id,stop_lat,stop_lon",
        "n,decimalLatitude,decimalLongitude",
        "n,lat_deg,lon_deg",
        "n,POINT_Y,POINT_X",
    ] {
        assert_eq!(
            read(&format!("{header}\n4,1.5,2.5\n5,3,4\n")).unwrap(),
            [[2.5, 1.5], [4.0, 3.0]],
            "{header}"
        );
    }
    assert_eq!(read("stop_lat,stop_lon\n1.5,2.5\n").unwrap(), [[2.5, 1.5]]);
    assert_eq!(
        read("stop,,place,\nstop_id,name,stop_lat,stop_lon\n4,a,1.5,2.5\n5,b,3,4\n").unwrap(),
        [[2.5, 1.5], [4.0, 3.0]]
    );
    assert_refused(read("from_lat,from_lon,to_lat,to_lon\n1,2,3,4\n"), 2, "any of 4 columns");
}

fn a_size_line_may_be_a_comment() {
    assert_edges("1>2 2>1", &["%MatrixMarket matrix coordinate pattern symmetric\n% 2 2 1\n2 1\n"]);
    let real = "%%MatrixMarket matrix coordinate real general\n";
    assert_edges(
        "2>2:5 3>1:7",
        &[&format!("{real}% 3 3 2\n2 2 5\n3 1 7\n"), &format!("{real}% 9 9 3\n3 3 2\n2 2 5\n3 1 7\n")],
    );
    assert_refused(graph("%%MatrixMarket matrix coordinate pattern general\n% 3 3 2\n2 1\n"), 3, "truncated");
}

fn metis_edges_may_go_one_way() {
    let read = |options, content| with_named(".graph", content, |path| read_graph(path, options));
    let one_way = "4 3 1\n2 6 4 8\n\n1 9\n\n";
    assert_edges("1>2:6 1>4:8 3>1:9", &[one_way]);
    assert_eq!(read(weighted().undirected(true), one_way).unwrap().targets.len(), 6);
    assert_eq!(edges(&read(weighted(), "3 6\n2 3\n1 3\n1 2\n").unwrap()), "1>2 1>3 2>1 2>3 3>1 3>2");
    assert_eq!(edges(&read(weighted(), "3 2 1\n2 5\n3 7").unwrap()), "1>2:5 2>3:7");
    // Half of an ordinary file has as many neighbours, but too few lines.
    assert_refused(read(weighted(), "4 2\n2\n1\n"), 3, "truncated");
}

fn clique_files_describe_vertices() {
    assert_edges(
        "1>2 2>1",
        &["c clique\np edge 2 1\nn 1 30\nn 2 40\ne 1 2\n", "p col 2 1\nd 2 L2\nv 1 0 0\ne 1 2\n"],
    );
    assert_refused(graph("p sp 2 1\nn 1 30\na 1 2 3\n"), 2, "expected `a source target weight`");
}
