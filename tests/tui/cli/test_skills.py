def test_the_list_names_broken_and_untrusted_skills_and_still_succeeds(
    handrail, workspace, tmp_path
):
    for name, text in {"deploy": "---\ndescription: Ship [it]\n---\n", "bad": "Nothing"}.items():
        (workspace.root / "skills" / name).mkdir(parents=True)
        (workspace.root / "skills" / name / "SKILL.md").write_text(text)
    env = {"HOME": str(tmp_path)}

    ran = handrail("skills", "list", "--json", env=env)
    path = str(workspace.root / "skills/deploy/SKILL.md")
    assert {
        "name": "deploy",
        "description": "Ship [it]",
        "path": path,
        "trusted": False,
    } in ran.json
    assert "bad/SKILL.md has no front matter" in ran.err
    assert "agents do not get deploy" in ran.err

    handrail("trust", env=env)
    ran = handrail("skills", env=env)
    assert ["deploy", "project", "Ship", "[it]"] in [line.split() for line in ran.out.splitlines()]
    assert "do not get" not in ran.err
