"""Four-legged skeletons, laid out as vendors lay theirs out."""

from support.humanoids import figure

#: Half-pelvises and shoulder blades, a level tail, and tips under the hooves.
HORSE = figure(
    """
-, root 0 0 0, hips=root 0 .47 1.31, spine 0 .1 1.29, chest 0 -.31 1.31, neck 0 -.53 1.39,
      crest 0 -.9 1.64, head=head 0 -1.11 1.76, nose 0 -1.4 1.52, 0 -1.5 1.45
head, ear_@ .08 -1.2 1.9, .09 -1.25 2
hips, tail_1 0 .64 1.38, tail_2 0 1.1 1.38, tail_3 0 1.6 1.38, 0 2 1.4
hips, pelvis_@ .09 .35 1.35, back_upper_@=hip .2 .56 1.13, back_lower_@=knee .2 .49 .92,
      back_ankle_@ .2 .73 .53, back_foot_@=foot .2 .77 .16, back_toe_@=toe .2 .75 .01, .2 .69 .01
neck, scapula_@ .11 -.48 1.45, humerus_@=fore_hip .19 -.78 1.1, front_upper_@=fore_knee .2 -.62 .94,
      front_lower_@ .15 -.6 .52, front_ankle_@=fore_foot .15 -.56 .22,
      front_toe_@=fore_toe .15 -.62 .02, .15 -.7 .02
""",
    "lr",
)
#: Forelegs that are named as arms, and a tail that is higher than the head.
CAT = figure(
    """
-, Hip=root 0 .15 .27, Spine 0 0 .27, Chest 0 -.12 .26, Neck 0 -.18 .28, Head=head 0 -.24 .32,
      0 -.32 .31
Hip, Tail1 0 .2 .29, Tail2 0 .24 .4, Tail3 0 .24 .52, 0 .22 .6
Hip, @UpLeg=hip .04 .16 .25, @Leg=knee .04 .11 .16, @Hock .04 .2 .08, @Foot=foot .04 .18 .015,
      .04 .15 0
Chest, @Arm=fore_hip .04 -.15 .22, @ForeArm=fore_knee .04 -.11 .14, @Hand=fore_foot .04 -.13 .025,
      .04 -.16 0
"""
)
LIZARD = figure(
    """
-, Hips=root 0 .3 .2, Back 0 0 .21, Chest 0 -.3 .2, Neck 0 -.42 .21, Head=head 0 -.55 .24,
      0 -.8 .2
Hips, Tail1 0 .45 .18, Tail2 0 .8 .1, Tail3 0 1.2 .03, 0 1.5 .02
Hips, Thigh.@=hip .07 .3 .19, Shin.@=knee .23 .25 .16, Foot.@=foot .25 .31 .03,
      Toe.@=toe .28 .24 .01, .3 .18 0
Chest, Upper.@=fore_hip .07 -.3 .18, Lower.@=fore_knee .21 -.26 .14, Paw.@=fore_foot .22 -.32 .03,
      Claw.@=fore_toe .23 -.38 .01, .24 -.42 0
""",
    "LR",
)
_IK_FEET = """
-, Root 0 0 0, Body=root 0 0 .8, Back 0 .4 .9, Tail 0 .55 .95, 0 .7 .7
Body, Torso 0 -.35 .9, Neck 0 -.5 1, Head=head 0 -.7 1.3, 0 -.95 1.2
Back, BackLeg.@=hip .13 .45 .85, BackUpperLeg.@=knee .13 .33 .6, BackLowerLeg.@ .13 .52 .36,
      .13 .5 .08
Torso, FrontUpperLeg.@=fore_hip .12 -.42 .75, FrontLowerLeg.@=fore_knee .12 -.46 .4, .12 -.42 .08
Root, IKBackLeg.@=foot .13 .5 .08, FFB.@=toe .13 .46 .02, .13 .4 0
-, IKFrontLeg.@=fore_foot .12 -.42 .08, FF.@=fore_toe .12 -.46 .02, .12 -.52 0
Root, Pole.@ .12 -1 .4, .12 -1.1 .4
"""
#: Its hooves were IK targets: the hind ones hang from the root, and the front ones from nothing.
LOOSE_HOOVES = figure(_IK_FEET, "LR")
