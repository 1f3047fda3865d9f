def test_a_member_that_is_taken_out_loses_the_groups_name_and_stays_out(library):
    group = library.discover(k=1).clusters[0]
    left, vouched_for, *rest = group.recordings
    library.label(f"group:{group.id}", raga="Kalyani")
    library.label(vouched_for.path, raga="Mohanam")
    for member in (left, vouched_for):
        library.leave_group(group.id, member.recording, member.start_s)
    names = {entry.path: entry.raga for entry in library.list(labelled=True)}
    assert names == {each.path: "Kalyani" for each in rest} | {vouched_for.path: "Mohanam"}
    library.clear_labels([each.path for each in group.recordings])
    (again,) = library.discover(k=1, space="plain").clusters
    assert (again.id, {each.path for each in again.recordings}) == (group.id, {each.path for each in rest})
