"""Playing a result again."""
